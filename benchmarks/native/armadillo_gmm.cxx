// Armadillo's EM behind a C interface.
#include <armadillo>

namespace {

// A row-major n x d array is Armadillo's d x n matrix.
template <class T>
void fit(T* rows, long n, long d, long k, bool full, int iterations, T* weights, T* means,
         T* covariances) {
  const arma::Mat<T> data(rows, d, n, false, true);
  arma::Row<T> hefts(weights, k, false, true);
  arma::Mat<T> centers(means, d, k, false, true);
  const auto learn = [&](auto& model, const auto& spreads) {
    model.set_params(centers, spreads, hefts);
    model.learn(data, k, arma::eucl_dist, arma::keep_existing, 0, iterations, T(1e-6), false);
    hefts = model.hefts;
    centers = model.means;
  };
  if (full) {
    arma::gmm_priv::gmm_full<T> model;
    arma::Cube<T> spreads(covariances, d, d, k, false, true);
    learn(model, spreads);
    spreads = model.fcovs;
  } else {
    arma::gmm_priv::gmm_diag<T> model;
    arma::Mat<T> spreads(covariances, d, k, false, true);
    learn(model, spreads);
    spreads = model.dcovs;
  }
}

}  // namespace

extern "C" void fit_gmm(bool is_float, void* rows, long n, long d, long k, bool full,
                        int iterations, void* weights, void* means, void* covariances) {
  const auto run = [&]<class T>(T* typed) {
    fit(typed, n, d, k, full, iterations, static_cast<T*>(weights), static_cast<T*>(means),
        static_cast<T*>(covariances));
  };
  is_float ? run(static_cast<float*>(rows)) : run(static_cast<double*>(rows));
}

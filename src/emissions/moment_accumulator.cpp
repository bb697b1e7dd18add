#include "emissions/moment_accumulator.h"

namespace covey {
namespace {

/// The shift moves once the weight is this many times that of the rows it came from.
constexpr double kMaxGrowth = 64;

/// Rows with less than this share of a component's mean weight are skipped. Together they hold no
/// more than that share of its weight, and as a rule a hundredth of it.
template <class T>
constexpr double kNegligibleShare = sizeof(T) == 4 ? 1e-5 : 1e-12;

/// Rows across the lanes waste none of them; columns across the lanes let rows be skipped.
template <class T>
bool prefers_rows(Index d, bool diagonal) {
  return d * sizeof(T) > (diagonal ? 96 : 40);
}

}  // namespace

template <class T>
MomentAccumulator<T>::MomentAccumulator(const GaussianEmission& model)
    : model_(model),
      diagonal_(is_diagonal(model.covariance_type)),
      by_rows_(prefers_rows<T>(model.n_features(), diagonal_)),
      width_(by_rows_ ? kernels::padded_width<T>(model.n_features()) : model.n_features()),
      weights_(model.n_components()),
      shift_weights_(model.n_components()),
      shifts_(model.n_components() * width_, 0),
      sums_(model.n_components() * width_, 0),
      products_(model.covariances.rows() * width_ * (diagonal_ ? 1 : width_), 0),
      step_(model.n_features()) {}

template <class T>
bool MomentAccumulator<T>::load(MatrixView<T> rows) {
  rows_seen_ += rows.rows();
  block_ =
      by_rows_ ? block_space_.get(rows.rows(), width_) : block_space_.get(width_, kBlockStride);
  return by_rows_ ? kernels::load_rows(rows, block_)
                  : kernels::load_columns<T>(rows, nullptr, block_);
}

template <class T>
kernels::MomentSums<T> MomentAccumulator<T>::sums_of(Index component) {
  const Index offset =
      diagonal_ ? component * width_ : model_.covariance_of(component) * width_ * width_;
  return {&shifts_[component * width_], &sums_[component * width_], &products_[offset], width_,
          diagonal_};
}

template <class T>
void MomentAccumulator<T>::add(Index component, std::span<const T> weights) {
  const auto select = [&](double weight) {
    const auto threshold = static_cast<T>(kNegligibleShare<T> * weight / rows_seen_);
    return kernels::select_above(weights, threshold, selected_);
  };
  const double seen = weights_[component];
  auto [count, block_weight] =
      by_rows_ ? select(seen) : kernels::Selection{0, kernels::sum(weights)};
  if (!(block_weight > 0)) return;
  if (seen + block_weight > kMaxGrowth * shift_weights_[component])
    choose_shift(component, weights, block_weight);
  weights_[component] += block_weight;
  if (!by_rows_) {
    kernels::add_column_moments<T>(block_, weights, sums_of(component));
    return;
  }
  // The threshold came from the earlier blocks, which may have held little.
  if (block_weight > 10 * seen) count = select(seen + block_weight).count;
  if (count == 0) return;
  T* scratch = diagonal_ ? nullptr : centered_space_.get(2 * kernels::kScatterBatch, width_).data();
  kernels::add_row_moments<T>(block_, model_.n_features(), weights.data(),
                              {selected_, selected_ + count}, sums_of(component), scratch);
}

template <class T>
void MomentAccumulator<T>::choose_shift(Index component, std::span<const T> weights,
                                        double block_weight) {
  const double typical = 0.99 * block_weight / weights.size();
  const Index row =
      std::ranges::find_if(weights, [&](T w) { return w >= typical; }) - weights.begin();
  const double seen = weights_[component];
  T* shift = &shifts_[component * width_];
  for (Index c = 0; c < model_.n_features(); ++c) {
    const T moved = seen >= weights[row]
                        ? static_cast<T>(shift[c] + sums_[component * width_ + c] / seen)
                        : at(row, c);
    step_[c] = static_cast<double>(moved) - shift[c];
    shift[c] = moved;
  }
  shift_weights_[component] = std::max<double>(seen, weights[row]);
  if (seen > 0) move_sums(component);
}

// Σ w (g - s)(g - s)ᵀ = Σ w g gᵀ - s uᵀ - v sᵀ, where u and v are the sums of w g before and after.
template <class T>
void MomentAccumulator<T>::move_sums(Index component) {
  const auto [shift, sums, products, width, diagonal] = sums_of(component);
  for (Index a = model_.n_features() - 1; a >= 0; --a) {
    const double after = sums[a] - weights_[component] * step_[a];
    if (diagonal) {
      products[a] -= step_[a] * (sums[a] + after);
    } else {
      for (Index b = 0; b <= a; ++b)
        products[a * width + b] -= step_[a] * sums[b] + after * step_[b];
    }
    sums[a] = after;
  }
}

template <class T>
GaussianStatistics MomentAccumulator<T>::take() {
  const Index d = model_.n_features();
  GaussianStatistics statistics = empty_statistics(model_);
  for (Index j = 0; j < model_.n_components(); ++j) {
    if (weights_[j] == 0) continue;
    for (Index c = 0; c < d; ++c) {
      step_[c] = sums_[j * width_ + c] / weights_[j];
      statistics.means(j, c) = shifts_[j * width_ + c] + step_[c];
    }
    move_sums(j);
  }
  for (Index g = 0; g < statistics.scatters.rows(); ++g) {
    double* scatter = statistics.scatters.row(g);
    if (diagonal_) {
      std::copy_n(&products_[g * width_], d, scatter);
      continue;
    }
    const double* lower = &products_[g * width_ * width_];
    kernels::transpose(lower, width_, d, d, scatter, d);
    for (Index a = 0; a < d; ++a) std::copy_n(lower + a * width_, a, scatter + a * d);
  }
  std::swap(statistics.weights, weights_);
  rows_seen_ = 0;
  std::ranges::fill(shift_weights_, 0);
  std::ranges::fill(sums_, 0);
  std::ranges::fill(products_, 0);
  return statistics;
}

template class MomentAccumulator<float>;
template class MomentAccumulator<double>;

}  // namespace covey

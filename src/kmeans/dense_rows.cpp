#include "kmeans/dense_rows.h"

#include <optional>

#include "kmeans/cost.h"
#include "kmeans/dense_means.h"
#include "kmeans/dense_probe.h"
#include "kmeans/grid_search.h"
#include "kmeans/panel_search.h"
#include "kmeans/screen_search.h"
#include "kmeans/search_method.h"

namespace covey::kmeans {
namespace {

using kernels::CodeType;

template <class T>
class DenseRows final : public Rows {
 public:
  DenseRows(MatrixView<T> data, Weights weights, bool unit_length, SearchPlan plan,
            const Executor& executor, MatrixView<double> landmarks)
      : Rows(data.rows(), data.cols(), weights, {unit_length, std::is_same_v<T, float>}, executor),
        source_(data, landmarks),
        plan_(plan) {}

  DenseRows(const DenseRows& parent, std::vector<Index> chosen, SearchPlan plan)
      : Rows(parent, chosen), source_(parent.source_, std::move(chosen)), plan_(plan) {}

  double row_cost(double k) const override { return cost::panel_row(cols(), k); }
  double exact_cost() const override { return cost::exact_pair(cols()); }

  std::unique_ptr<Rows> subset(std::vector<Index> chosen, SearchPlan plan) const override {
    return std::make_unique<DenseRows>(*this, std::move(chosen), plan);
  }

  void copy_row(Index i, double* out) const override {
    std::copy_n(source_.rows().row(i), cols(), out);
  }

  void check_values() const override { source_.check_values(); }

  void assign(const Centers& centers, Label* labels, MoveLog* log) override {
    const Index k = centers.rows();
    if (plan_.method == SearchMethod::automatic) plan_.method = choose_method(shape(k));
    while (plan_.method != SearchMethod::panels) {
      const SearchOutcome outcome = coded_search(centers, labels, log);
      add_work(outcome.work);
      if (!outcome.done || outcome.too_coarse ||
          outcome.work > 2 * (row_cost(k) + cost::quantize_row(cols())) * size()) {
        drop_caches();
        plan_.method = choose_method(shape(k), plan_.method);
      }
      if (outcome.done) return;
    }
    if (plan_.passes > 1) add_work(panels().cache());
    add_work(panels().assign(centers, labels, log));
  }

  std::string_view method_name() const override {
    if (plan_.method == SearchMethod::int8_screen) return "int8 screen";
    if (plan_.method == SearchMethod::int16_screen) return "int16 screen";
    return plan_.method == SearchMethod::int16_grid ? "int16 grid" : "float32 panels";
  }

  void two_nearest(const Centers& centers,
                   FunctionRef<void(Range, const TwoNearest*)> use) override {
    add_work(panels().two_nearest(centers, use));
  }

  void measure_to(const Centers& centers) override { measured_ = centers; }
  void measure(Range range, const Label* labels, double* out) const override {
    kernels::labeled_distances(source_.rows(), range, measured_, labels, out);
  }
  void measure_pairs(std::span<const Index> chosen, const Label* firsts, double* to_first,
                     double* to_next) const override {
    kernels::pair_distances(source_.rows(), chosen, measured_, firsts, to_first, to_next);
  }

  void apply_moves(std::span<const Move> moves, MatrixView<double> anchors,
                   ClusterSums& sums) const override {
    kernels::apply_moves(source_.rows(), weights_or_null(), moves, anchors, sums);
  }

  void make_anchor(const double* center, double* anchor) const override {
    std::copy_n(center, cols(), anchor);
  }

  std::unique_ptr<MovingMeans> moving_means(Centers means,
                                            std::vector<double> weights) const override {
    return std::make_unique<DenseMeans<T>>(source_.rows(), std::move(means), std::move(weights));
  }

  std::unique_ptr<Probe> probe(Index passes) override {
    grid_.reset();
    screen_.reset();
    // Writing a copy costs several passes, unless the iterations will want it anyway.
    const bool wanted = plan_.passes > 1 && choose_method(shape(passes)) == SearchMethod::panels;
    if (!wanted && DirectProbe<T>::pays(source_, passes)) {
      return std::make_unique<DirectProbe<T>>(source_);
    }
    if (wanted || passes > 6) add_work(panels().cache());
    return std::make_unique<DenseProbe<T>>(source_, panels());
  }

  std::unique_ptr<Probe> probe_some(std::vector<Index> members) override {
    return std::make_unique<PartialProbe<T>>(source_, std::move(members), executor());
  }

  void drop_caches() override {
    grid_.reset();
    panels_.reset();
    screen_.reset();
  }

 private:
  SearchShape shape(Index k) const { return {size(), cols(), k, plan_.passes}; }

  SearchOutcome coded_search(const Centers& centers, Label* labels, MoveLog* log) {
    const bool repeated = plan_.passes > 1;
    if (!grid_ && !screen_) panels_.reset();
    if (plan_.method == SearchMethod::int16_grid) {
      if (!grid_) grid_.emplace(source_, repeated, executor());
      return grid_->assign(centers, labels, log);
    }
    const auto type = plan_.method == SearchMethod::int8_screen ? CodeType::int8 : CodeType::int16;
    if (!screen_) screen_.emplace(source_, type, centers.rows(), repeated, executor());
    return screen_->assign(centers, labels, log);
  }

  PanelSearch<T>& panels() { return panels_ ? *panels_ : panels_.emplace(source_, executor()); }

  DenseSource<T> source_;
  SearchPlan plan_;
  MatrixView<double> measured_;
  // At most one of these holds a copy of the rows.
  std::optional<PanelSearch<T>> panels_;
  std::optional<GridSearch<T>> grid_;
  std::optional<ScreenSearch<T>> screen_;
};

}  // namespace

template <class T>
std::unique_ptr<Rows> make_dense_rows(MatrixView<T> data, Weights weights, bool unit_length,
                                      SearchPlan plan, const Executor& executor,
                                      MatrixView<double> landmarks) {
  return std::make_unique<DenseRows<T>>(data, weights, unit_length, plan, executor, landmarks);
}

template std::unique_ptr<Rows> make_dense_rows(MatrixView<float>, Weights, bool, SearchPlan,
                                               const Executor&, MatrixView<double>);
template std::unique_ptr<Rows> make_dense_rows(MatrixView<double>, Weights, bool, SearchPlan,
                                               const Executor&, MatrixView<double>);

}  // namespace covey::kmeans

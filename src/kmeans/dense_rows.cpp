#include "kmeans/dense_rows.h"

#include <optional>

#include "kmeans/cost.h"
#include "kmeans/panel_search.h"
#include "kmeans/screen_search.h"

namespace covey::kmeans {
namespace {

using kernels::CodeType;

SearchMethod choose_method(Index rows, Index cols, Index k, Index passes) {
  constexpr Index kMinScreenCols = 8;
  constexpr Index kMinInt8Cols = 96;
  constexpr Index kMinInt8Centers = 48;
  constexpr Index kMaxInt8Cols = 100'000;  // beyond this the sums could overflow
  if (cols < kMinScreenCols || cols > kernels::Codes::kMaxCols) return SearchMethod::panels;
  const bool int8 = kernels::has_int8_dot_product() && cols >= kMinInt8Cols &&
                    cols <= kMaxInt8Cols && k >= kMinInt8Centers;
  const CodeType type = int8 ? CodeType::int8 : CodeType::int16;
  // Bounds typically leave about half of the work of each pass after the first.
  const double full_passes = 0.5 * static_cast<double>(passes + 1);
  const double coding_centers = 2 * cost::quantize_row(cols) * k / static_cast<double>(rows);
  const double screening =
      cost::quantize_row(cols) + passes * (3 + coding_centers) +
      full_passes * (cost::screen_visit(type, cols) + k * cost::screen_pair(type, cols));
  if (cost::pack_row(cols) + passes * cost::panel_row(cols, k) <= screening) {
    return SearchMethod::panels;
  }
  return int8 ? SearchMethod::int8_screen : SearchMethod::int16_screen;
}

template <class T>
class DenseProbe final : public Probe {
 public:
  DenseProbe(const DenseSource<T>& source, PanelSearch<T>& panels)
      : source_(source), panels_(panels) {}

  void aim(std::span<const Index> points) override {
    if (points_.rows() < std::ssize(points)) {
      points_ = Matrix<float>(std::ssize(points), source_.cols());
    }
    for (Index p = 0; p < std::ssize(points); ++p) {
      source_.to_frame(source_.rows().row(points[p]), points_.row(p));
    }
  }

  void distances(Index block, std::span<const Label> chosen, float* table) const override {
    kernels::block_distances(panels_.block(block), points_, chosen, table);
  }

 private:
  const DenseSource<T>& source_;
  PanelSearch<T>& panels_;
  Matrix<float> points_;
};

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
    if (plan_.method == SearchMethod::automatic) {
      plan_.method = choose_method(size(), cols(), centers.rows(), plan_.passes);
    }
    while (plan_.method != SearchMethod::panels) {
      const bool int8 = plan_.method == SearchMethod::int8_screen;
      if (!screen_) {
        panels_.reset();
        screen_.emplace(source_, int8 ? CodeType::int8 : CodeType::int16, centers.rows(),
                        plan_.passes > 1, executor());
      }
      const auto outcome = screen_->assign(centers, labels, log);
      add_work(outcome.work);
      if (!outcome.done || (int8 && outcome.too_coarse) ||
          outcome.work > 2 * (row_cost(centers.rows()) + cost::quantize_row(cols())) * size()) {
        screen_.reset();
        plan_.method = int8 ? SearchMethod::int16_screen : SearchMethod::panels;
      }
      if (outcome.done) return;
    }
    if (plan_.passes > 1) add_work(panels().cache());
    add_work(panels().assign(centers, labels, log));
  }

  std::string_view method_name() const override {
    if (plan_.method == SearchMethod::int8_screen) return "int8 screen";
    return plan_.method == SearchMethod::int16_screen ? "int16 screen" : "float32 panels";
  }

  void two_nearest(const Centers& centers,
                   FunctionRef<void(Range, const TwoNearest*)> use) override {
    add_work(panels().two_nearest(centers, use));
  }

  Buffer<double> distances(const Centers& centers, const Label* labels) override {
    Buffer<double> out(size());
    executor().for_blocks(size(), cost::task_size(exact_cost(), 64), [&](Range range) {
      kernels::labeled_distances(source_.rows(), range, centers, labels, out.data());
    });
    add_work(exact_cost() * size() / 2);
    return out;
  }

  void apply_moves(std::span<const Move> moves, MatrixView<double> anchors,
                   ClusterSums& sums) const override {
    kernels::apply_moves(source_.rows(), weights_or_null(), moves, anchors, sums);
  }

  void make_anchor(const double* center, double* anchor) const override {
    std::copy_n(center, cols(), anchor);
  }

  std::unique_ptr<Probe> probe(Index passes) override {
    screen_.reset();
    // Writing a copy costs several passes, unless the iterations will want it anyway.
    const bool wanted = plan_.passes > 1 &&
                        choose_method(size(), cols(), passes, plan_.passes) == SearchMethod::panels;
    if (wanted || passes > 6) add_work(panels().cache());
    return std::make_unique<DenseProbe<T>>(source_, panels());
  }

  void drop_caches() override {
    panels_.reset();
    screen_.reset();
  }

 private:
  PanelSearch<T>& panels() { return panels_ ? *panels_ : panels_.emplace(source_, executor()); }

  DenseSource<T> source_;
  SearchPlan plan_;
  // At most one of these holds a copy of the rows.
  std::optional<PanelSearch<T>> panels_;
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

#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/executor.h"
#include "covey/kmeans.h"
#include "kernels/cluster_sums.h"
#include "kernels/row_ops.h"
#include "kmeans/metric_data.h"
#include "kmeans/move_log.h"
#include "kmeans/moving_means.h"

namespace covey::kmeans {

using Centers = Matrix<double>;
using kernels::CenterRule;
using kernels::ClusterSums;
using kernels::TwoNearest;

/// How dense rows find their nearest centre. All give the same labels.
enum class SearchMethod { automatic, panels, int16_grid, int16_screen, int8_screen };

struct SearchPlan {
  /// Roughly how many passes will follow. With 1, nothing is cached.
  Index passes = 1;
  SearchMethod method = SearchMethod::automatic;
};

/// Approximate squared distances from all rows to a few of them, in a unit of its own.
class Probe {
 public:
  virtual ~Probe() = default;
  virtual void aim(std::span<const Index> points) = 0;
  /// Writes a table of chosen x kBlockRows for one block. `chosen` are places in `points`.
  virtual void distances(Index block, std::span<const Label> chosen, float* table) const = 0;
};

/// Weighted rows, dense or sparse, with all that k-means needs to ask of them. Values are checked
/// as they are first read. A subset must not outlive the rows that it was taken from.
class Rows {
 public:
  virtual ~Rows() = default;

  Index size() const { return size_; }
  Index cols() const { return cols_; }
  Weights weights() const { return weights_; }
  double weight(Index i) const { return weights_.empty() ? 1 : weights_[i]; }
  CenterRule center_rule() const { return rule_; }
  void drop_weights() { weights_ = {}; }
  /// Lets centres be exact means, even of float32 rows.
  void allow_any_center() { rule_ = {}; }
  const Executor& executor() const { return executor_; }

  /// The values that a row stores, on average.
  virtual double mean_entries() const { return static_cast<double>(cols_); }
  /// Whether a pass over one centre costs as much as many rows do.
  bool are_mostly_zero() const { return 8 * mean_entries() < static_cast<double>(cols_); }

  /// Cycles spent on these rows so far, by the cost model.
  double work() const { return work_; }
  void add_work(double cycles) { work_ += cycles; }
  /// The cost of comparing one row with `k` centres, without any pruning.
  virtual double row_cost(double k) const = 0;
  /// The cost of one float64 distance, or of adding one row to a sum.
  virtual double exact_cost() const = 0;

  virtual std::unique_ptr<Rows> subset(std::vector<Index> chosen, SearchPlan plan) const = 0;
  virtual void copy_row(Index i, double* out) const = 0;
  Centers copy_rows(std::span<const Index> chosen) const;
  /// Throws if a value is NaN or infinite.
  virtual void check_values() const = 0;

  /// Gives each row its nearest centre. With a log, `labels` must be those of the last call, and
  /// the changes are logged.
  virtual void assign(const Centers& centers, Label* labels, MoveLog* log) = 0;
  virtual std::string_view method_name() const = 0;
  /// Calls `use` with the nearest two centres of each block of rows, from any thread. The distances
  /// may be only as exact as float32, and near ties for second place go either way.
  virtual void two_nearest(const Centers& centers,
                           FunctionRef<void(Range, const TwoNearest*)> use) = 0;
  /// Readies `measure` for `centers`, which must outlive its use.
  virtual void measure_to(const Centers& centers) = 0;
  /// Sets out[i] to the squared distance from row `range.begin + i` to centre labels[i]. Several
  /// threads may call it at once.
  virtual void measure(Range range, const Label* labels, double* out) const = 0;
  /// The same from row chosen[i] to centre firsts[i] and to the next centre, but only to about 10
  /// digits. Both results have room for a multiple of 8.
  virtual void measure_pairs(std::span<const Index> chosen, const Label* firsts, double* to_first,
                             double* to_next) const = 0;
  /// Each row's squared distance to the centre that it is labelled with.
  Buffer<double> distances(const Centers& centers, const Label* labels);
  /// The weighted sum of `distances`.
  double sse(const Centers& centers, const Label* labels);

  virtual void apply_moves(std::span<const Move> moves, MatrixView<double> anchors,
                           ClusterSums& sums) const = 0;
  /// Writes the anchor to use for a cluster around `center`.
  virtual void make_anchor(const double* center, double* anchor) const = 0;
  /// False if every anchor is the origin.
  virtual bool needs_anchors() const { return true; }
  /// A cluster whose weight is 0 keeps its mean until a row joins it.
  virtual std::unique_ptr<MovingMeans> moving_means(Centers means,
                                                    std::vector<double> weights) const = 0;

  /// `passes` is how often all rows will be probed.
  virtual std::unique_ptr<Probe> probe(Index passes) = 0;
  /// Probes only `members`, many times, in the unit of `probe`.
  virtual std::unique_ptr<Probe> probe_some(std::vector<Index> members) = 0;
  /// Frees whatever can be rebuilt.
  virtual void drop_caches() = 0;
  /// Takes ownership of the data that these rows view.
  void keep(MetricData data) { data_ = std::move(data); }

 protected:
  Rows(Index size, Index cols, Weights weights, CenterRule rule, const Executor& executor);
  /// For a subset.
  Rows(const Rows& parent, std::span<const Index> chosen);

  const double* weights_or_null() const { return weights_.empty() ? nullptr : weights_.data(); }

 private:
  std::optional<MetricData> data_;
  Index size_;
  Index cols_;
  std::vector<double> own_weights_;
  Weights weights_;
  CenterRule rule_;
  const Executor& executor_;
  double work_ = 0;
};

/// Checks the shape and the weights. For the cosine metric, holds a copy of unit-length rows.
/// `landmarks`, if any, are points such as a model's centres that show the scale of the data.
std::unique_ptr<Rows> make_rows(const DataView& data, Weights weights, KMeansMetric metric,
                                SearchPlan plan, const Executor& executor,
                                MatrixView<double> landmarks = {});

/// Checks the weights, and gives none for weights that are all 1.
Weights checked_weights(Weights weights, Index rows);

/// The weighted sum of the values that `measure` writes for blocks of rows, at `cost` a row.
double weighted_sum(Index rows, Weights weights, double cost, const Executor& executor,
                    FunctionRef<void(Range, double*)> measure);

/// Reports squared distances that float64 cannot hold.
[[noreturn]] void fail_out_of_range();

}  // namespace covey::kmeans

#include "kmeans/sparse_rows.h"

#include <numeric>

#include "core/validate.h"
#include "kmeans/sparse_means.h"
#include "kmeans/sparse_probe.h"
#include "kmeans/sparse_search.h"

namespace covey::kmeans {
namespace {

template <class T>
class SparseRows final : public Rows {
 public:
  SparseRows(const CsrView<T>& data, Weights weights, bool unit_length, const Executor& executor)
      : Rows(data.rows(), data.cols(), weights, {unit_length, std::is_same_v<T, float>}, executor),
        rows_(std::make_shared<SparseSource<T>>(data, executor)) {}

  SparseRows(const SparseRows& parent, std::vector<Index> chosen)
      : Rows(parent, chosen), rows_(parent.rows_, std::move(chosen)) {}

  double mean_entries() const override {
    return static_cast<double>(source().data.values.size()) / source().data.rows();
  }
  double row_cost(double k) const override { return 60 + 4 * k + mean_entries() * (1.5 + k / 16); }
  double exact_cost() const override { return 20 + 3 * mean_entries(); }

  std::unique_ptr<Rows> subset(std::vector<Index> chosen, SearchPlan /*plan*/) const override {
    return std::make_unique<SparseRows>(*this, std::move(chosen));
  }

  void copy_row(Index i, double* out) const override {
    std::fill_n(out, cols(), 0);
    const SparseRow<T> entries = row(i);
    for (Index at = 0; at < std::ssize(entries.values); ++at) {
      out[entries.columns[at]] = entries.values[at];
    }
  }

  void check_values() const override { check_finite(source().data); }

  void assign(const Centers& centers, Label* labels, MoveLog* log) override {
    add_search_work(centers, search().assign(centers, labels, log));
  }

  std::string_view method_name() const override { return "sparse products"; }

  void two_nearest(const Centers& centers,
                   FunctionRef<void(Range, const TwoNearest*)> use) override {
    search().two_nearest(centers, use);
    add_search_work(centers, size());
  }

  void measure_to(const Centers& centers) override { measured_.prepare(centers, executor()); }
  void measure(Range range, const Label* labels, double* out) const override {
    rows_.for_rows(range, [&](Index i, const SparseRow<T>& entries) {
      out[i] = measured_.distance(entries, labels[i]);
    });
  }
  void measure_pairs(std::span<const Index> chosen, const Label* firsts, double* to_first,
                     double* to_next) const override {
    for (Index i = 0; i < std::ssize(chosen); ++i) {
      const auto squares = measured_.pair_distances(row(chosen[i]), firsts[i]);
      to_first[i] = squares[0];
      to_next[i] = squares[1];
    }
  }

  void apply_moves(std::span<const Move> moves, MatrixView<double> anchors,
                   ClusterSums& sums) const override {
    // One cluster at a time, since the sums of all would not stay in the cache.
    const Index k = sums.offsets.rows();
    std::vector<Index> starts(k + 2);
    for (const Move& move : moves) {
      ++starts[move.to + 2];
      if (move.from != kernels::kNoCluster) ++starts[move.from + 2];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    Buffer<Move> sorted(starts.back());
    for (const Move& move : moves) {
      sorted[starts[move.to + 1]++] = move;
      if (move.from != kernels::kNoCluster) sorted[starts[move.from + 1]++] = move;
    }
    const Index task = cost::task_size(1 + exact_cost() * sorted.size() / k);
    executor().for_blocks(k, task, [&](Range clusters) {
      for (Label c = clusters.begin; c < clusters.end; ++c) {
        apply_to_cluster({sorted.data() + starts[c], sorted.data() + starts[c + 1]}, c,
                         anchors.row(c), sums);
      }
    });
  }

  /// An anchor is zero wherever a row may have no entry, so that offsets stay sparse.
  void make_anchor(const double* center, double* anchor) const override {
    for (const std::int32_t j : source().full_columns) anchor[j] = center[j];
  }
  bool needs_anchors() const override { return !source().full_columns.empty(); }

  std::unique_ptr<MovingMeans> moving_means(Centers means,
                                            std::vector<double> weights) const override {
    return std::make_unique<SparseMeans<T>>(rows_, std::move(means), std::move(weights),
                                            executor());
  }

  std::unique_ptr<Probe> probe(Index /*passes*/) override {
    return std::make_unique<SparseProbe<T>>(rows_, rows_);
  }
  std::unique_ptr<Probe> probe_some(std::vector<Index> members) override {
    return std::make_unique<SparseProbe<T>>(rows_, SparseSelection<T>(rows_, std::move(members)));
  }
  void drop_caches() override { search_.reset(); }

 private:
  const SparseSource<T>& source() const { return rows_.source(); }
  SparseRow<T> row(Index i) const { return rows_.row(i); }
  SparseSearch<T>& search() { return search_ ? *search_ : search_.emplace(rows_, executor()); }

  void apply_to_cluster(std::span<const Move> moves, Label cluster, const double* anchor,
                        ClusterSums& sums) const {
    kernels::Tally tally = sums.tallies[cluster];
    double* offsets = sums.offsets.row(cluster);
    const auto row_of = [&](Index m) { return moves[m].row; };
    rows_.for_rows(std::ssize(moves), row_of, [&](Index m, const SparseRow<T>& entries) {
      const double row_weight = weight(moves[m].row);
      if (row_weight == 0) return;
      const bool joins = moves[m].to == cluster;
      const double factor = joins ? row_weight : -row_weight;
      double squares = 0;
      if (needs_anchors()) {
        for (Index at = 0; at < entries.size(); ++at) {
          const double gap = entries.values[at] - anchor[entries.columns[at]];
          offsets[entries.columns[at]] += factor * gap;
          squares += gap * gap;
        }
      } else {
        entries.add_to(offsets, factor);
        squares = entries.squared_norm;
      }
      if (joins) {
        tally.add(row_weight, squares);
      } else {
        tally.remove(row_weight, squares);
      }
    });
    sums.tallies[cluster] = tally;
  }

  void add_search_work(const Centers& centers, Index searched) {
    add_work(static_cast<double>(centers.size() + 3 * size()) +
             row_cost(centers.rows()) * searched);
  }

  SparseSelection<T> rows_;
  SparseCenters measured_;
  std::optional<SparseSearch<T>> search_;
};

}  // namespace

template <class T>
std::unique_ptr<Rows> make_sparse_rows(const CsrView<T>& data, Weights weights, bool unit_length,
                                       const Executor& executor) {
  return std::make_unique<SparseRows<T>>(data, weights, unit_length, executor);
}

template std::unique_ptr<Rows> make_sparse_rows(const CsrView<float>&, Weights, bool,
                                                const Executor&);
template std::unique_ptr<Rows> make_sparse_rows(const CsrView<double>&, Weights, bool,
                                                const Executor&);

}  // namespace covey::kmeans

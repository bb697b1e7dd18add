#include "kmeans/sparse_rows.h"

#include "core/validate.h"
#include "kernels/panels.h"
#include "kmeans/cost.h"
#include "kmeans/sparse_centers.h"
#include "kmeans/sparse_source.h"

namespace covey::kmeans {
namespace {

using kernels::kBlockRows;

template <class T>
class SparseRows final : public Rows {
 public:
  SparseRows(const CsrView<T>& data, Weights weights, bool unit_length, const Executor& executor)
      : Rows(data.rows(), data.cols(), weights, {unit_length, std::is_same_v<T, float>}, executor),
        source_(std::make_shared<SparseSource<T>>(data, executor)) {}

  SparseRows(const SparseRows& parent, std::vector<Index> chosen)
      : Rows(parent, chosen), source_(parent.source_), selection_(std::move(chosen)) {
    for (Index& i : selection_) i = parent.source_index(i);
  }

  double row_cost(double k) const override {
    return 30 + 3 * k + mean_entries() * (3 + k / 2) + 6 * k * cols() / size();
  }
  double exact_cost() const override { return 20 + 8 * mean_entries(); }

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

  void check_values() const override { check_finite(source_->data); }

  void assign(const Centers& centers, Label* labels, MoveLog* log) override {
    two_nearest(centers, [&](Range range, const TwoNearest* nearest) {
      Index n_moves = 0;
      for (Index i = range.begin; i < range.end; ++i) {
        const Label label = nearest[i - range.begin].first;
        if (log != nullptr && label != labels[i]) {
          log->space(range.begin)[n_moves++] = {i, labels[i], label};
        }
        labels[i] = label;
      }
      if (log != nullptr) log->close(range.begin, n_moves);
    });
  }

  std::string_view method_name() const override { return "sparse products"; }

  void two_nearest(const Centers& centers,
                   FunctionRef<void(Range, const TwoNearest*)> use) override {
    centers_.prepare(centers, true, executor());
    executor().for_blocks(size(), kBlockRows, [&](Range range) {
      std::vector<double> scratch(centers_.padded_count());
      TwoNearest nearest[kBlockRows];
      for (Index i = range.begin; i < range.end; ++i) {
        nearest[i - range.begin] = centers_.two_nearest(row(i), scratch.data());
      }
      use(range, nearest);
    });
    add_work(row_cost(centers.rows()) * size());
  }

  void measure_to(const Centers& centers) override { centers_.prepare(centers, false, executor()); }
  void measure(Range range, const Label* labels, double* out) const override {
    for (Index i = 0; i < range.size(); ++i) {
      if (labels[i] >= 0) out[i] = centers_.distance(row(range.begin + i), labels[i]);
    }
  }

  void apply_moves(std::span<const Move> moves, MatrixView<double> anchors,
                   ClusterSums& sums) const override {
    const bool anchored = !source_->full_columns.empty();
    const auto add_offset = [&](const SparseRow<T>& entries, double row_weight, Label cluster) {
      const double* anchor = anchors.row(cluster);
      double* offsets = sums.offsets.row(cluster);
      double squares = 0;
      for (Index at = 0; at < std::ssize(entries.values); ++at) {
        const double gap = entries.values[at] - (anchored ? anchor[entries.columns[at]] : 0);
        offsets[entries.columns[at]] += row_weight * gap;
        squares += gap * gap;
      }
      return squares;
    };
    for (const auto [i, from, to] : moves) {
      const double row_weight = weight(i);
      if (row_weight == 0) continue;
      sums.tallies[to].add(row_weight, add_offset(row(i), row_weight, to));
      if (from == kernels::kNoCluster) continue;
      sums.tallies[from].remove(row_weight, add_offset(row(i), -row_weight, from));
    }
  }

  /// An anchor is zero wherever a row may have no entry, so that offsets stay sparse.
  void make_anchor(const double* center, double* anchor) const override {
    for (const std::int32_t j : source_->full_columns) anchor[j] = center[j];
  }

  std::unique_ptr<Probe> probe(Index /*passes*/) override {
    return std::make_unique<SparseProbe>(*this, std::vector<Index>());
  }
  std::unique_ptr<Probe> probe_some(std::vector<Index> members) override {
    return std::make_unique<SparseProbe>(*this, std::move(members));
  }
  void drop_caches() override { centers_ = {}; }

 private:
  class SparseProbe final : public Probe {
   public:
    /// No `members` stands for all rows.
    SparseProbe(const SparseRows& rows, std::vector<Index> members)
        : rows_(rows), members_(std::move(members)) {}

    void aim(std::span<const Index> points) override {
      if (points_.rows() != std::ssize(points)) points_ = Centers(std::ssize(points), rows_.cols());
      for (Index p = 0; p < points_.rows(); ++p) rows_.copy_row(points[p], points_.row(p));
      prepared_.prepare(points_, true, rows_.executor());
    }

    void distances(Index block, std::span<const Label> chosen, float* table) const override {
      // Puts the largest distance near 2^40, which leaves float32 the most room below it.
      const double scale = 0x1p40 / std::max(rows_.source_->largest_squared_norm, 1e-290);
      std::vector<double> all(prepared_.padded_count());
      for (Index r = 0; r < kBlockRows; ++r) {
        const Index i = block * kBlockRows + r;
        if (i < (members_.empty() ? rows_.size() : std::ssize(members_))) {
          prepared_.distances(rows_.row(members_.empty() ? i : members_[i]), all.data());
        }
        for (Index c = 0; c < std::ssize(chosen); ++c) {
          table[c * kBlockRows + r] = static_cast<float>(all[chosen[c]] * scale);
        }
      }
    }

   private:
    const SparseRows& rows_;
    std::vector<Index> members_;
    Centers points_;
    SparseCenters prepared_;
  };

  Index source_index(Index i) const { return selection_.empty() ? i : selection_[i]; }
  SparseRow<T> row(Index i) const { return source_->row(source_index(i)); }
  double mean_entries() const {
    return static_cast<double>(source_->data.values.size()) / source_->data.rows();
  }

  std::shared_ptr<const SparseSource<T>> source_;
  std::vector<Index> selection_;
  SparseCenters centers_;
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

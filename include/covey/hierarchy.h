#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covey/execution.h"
#include "covey/matrix.h"
#include "covey/neighbors.h"
#include "covey/summary.h"

namespace covey {

/// Each is defined as in SciPy. Ward, centroid and median take Euclidean distances only.
enum class Linkage { single, complete, average, weighted, ward, centroid, median };
constexpr std::array<std::string_view, 7> kLinkageNames = {
    "single", "complete", "average", "weighted", "ward", "centroid", "median"};

/// A row of SciPy's linkage matrix. Nodes 0 to n - 1 are the rows, and merge i makes node n + i.
struct Merge {
  Index left = 0;  ///< the lower of the two nodes
  Index right = 0;
  double height = 0;
  Index size = 0;  ///< the rows under the new node

  bool operator==(const Merge&) const = default;
};

/// The n - 1 merges, each of a closest pair at its time. Heights never fall, except under centroid
/// and median linkage or a connectivity graph.
struct Dendrogram {
  std::vector<Merge> merges;

  Index n_leaves() const { return std::ssize(merges) + 1; }
  bool operator==(const Dendrogram&) const = default;
};

/// Distances between rows that the caller has computed, and still owns.
class PairwiseDistances {
 public:
  /// The n(n - 1)/2 entries above the diagonal, row after row, as from SciPy's `pdist`.
  explicit PairwiseDistances(std::span<const double> condensed);
  /// An n x n matrix, of which only the entries above the diagonal are read.
  explicit PairwiseDistances(MatrixView<double> square);

  Index rows() const { return rows_; }
  /// The distances from row i to rows i + 1 to n - 1.
  const double* after(Index i) const {
    return values_ + (square_ ? i * rows_ + i + 1 : i * (2 * rows_ - i - 1) / 2);
  }

 private:
  const double* values_;
  Index rows_;
  bool square_;
};

struct LinkageOptions {
  Linkage linkage = Linkage::ward;
  Distance distance = Distance::euclidean;  ///< not used with `PairwiseDistances`
  /// Pairs of rows, m x 2. If given, only clusters that share a pair can merge, and the linkages
  /// that combine distances look at these pairs alone. Components are joined at their closest rows.
  std::optional<MatrixView<std::int32_t>> connectivity{};
};

struct HierarchySummary : FitSummary {
  std::string method;      ///< the algorithm that built the tree
  Index n_components = 1;  ///< of the connectivity graph, as given
};

struct LinkageFit {
  Dendrogram tree;
  HierarchySummary summary;
};

/// Builds the whole tree. Single, Ward, centroid and median linkage need O(nd) memory. The others
/// hold a distance for each pair of distinct rows, and throw `DataError` if those will not fit.
LinkageFit linkage(const DenseView& data, const LinkageOptions& options = {},
                   const Execution& execution = {});
LinkageFit linkage(const PairwiseDistances& distances, const LinkageOptions& options = {},
                   const Execution& execution = {});

/// Throws `DataError` if a distance for each pair of `rows` rows will not fit in memory.
void check_distances_fit(Index rows);

/// Exactly `n_clusters` clusters, by undoing the last merges. They are numbered by first row.
std::vector<Label> cut_by_count(const Dendrogram& tree, Index n_clusters);

/// The largest clusters that hold no merge above `height`, numbered by first row.
std::vector<Label> cut_by_height(const Dendrogram& tree, double height);

/// The rows from left to right, as a drawing of the tree shows them.
std::vector<Index> leaf_order(const Dendrogram& tree);

/// For each pair of rows, the height of the merge that joins them, in condensed order.
std::vector<double> cophenetic_distances(const Dendrogram& tree, const Execution& execution = {});
/// The same, into memory of your own.
void cophenetic_distances(const Dendrogram& tree, std::span<double> distances,
                          const Execution& execution = {});

/// SciPy's (n - 1) x 4 matrix, and the checked tree of such a matrix.
Matrix<double> linkage_matrix(const Dendrogram& tree);
Dendrogram dendrogram_of(MatrixView<double> matrix);

/// Throws `DataError` unless every merge joins two unused earlier nodes and has the right size.
void check_dendrogram(const Dendrogram& tree);

struct HierarchyOptions : LinkageOptions {
  Index n_clusters = 2;
  std::optional<double> height{};  ///< if given, the tree is cut here and not by count
};

struct HierarchyModel {
  Linkage linkage = Linkage::ward;
  Dendrogram tree;
  Index n_clusters = 0;
  LabeledRows training;
};

struct HierarchyFit {
  HierarchyModel model;  ///< the rows' clusters are `model.training.labels`
  HierarchySummary summary;
};

/// `linkage`, then a cut.
HierarchyFit fit_hierarchy(const DenseView& data, const HierarchyOptions& options,
                           const Execution& execution = {});

/// The model of `data` for a tree that is already built, cut as `options` says.
HierarchyModel cut_hierarchy(const DenseView& data, Dendrogram tree,
                             const HierarchyOptions& options);

/// The cluster of each row's nearest training row.
std::vector<Label> predict(const HierarchyModel& model, const DataView& data,
                           const Execution& execution = {});

}  // namespace covey

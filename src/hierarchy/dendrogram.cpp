#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/executor.h"
#include "core/memory.h"
#include "core/require.h"
#include "covey/hierarchy.h"
#include "neighbors/space.h"

namespace covey {
namespace {

Index size_of(const Dendrogram& tree, Index node) {
  return node < tree.n_leaves() ? 1 : tree.merges[node - tree.n_leaves()].size;
}

/// The clusters that the merges for which `is_made` holds leave.
std::vector<Label> cut(const Dendrogram& tree, FunctionRef<bool(Index merge)> is_made) {
  const Index n = tree.n_leaves();
  std::vector<Label> tops(2 * n - 1);
  tops.back() = static_cast<Label>(2 * n - 2);
  for (Index i = n - 2; i >= 0; --i) {
    for (const Index child : {tree.merges[i].left, tree.merges[i].right}) {
      tops[child] = is_made(i) ? tops[n + i] : static_cast<Label>(child);
    }
  }
  std::vector<Label> numbers(2 * n - 1, -1);
  std::vector<Label> labels(n);
  Label next = 0;
  for (Index row = 0; row < n; ++row) {
    if (numbers[tops[row]] < 0) numbers[tops[row]] = next++;
    labels[row] = numbers[tops[row]];
  }
  return labels;
}

/// Where each node's rows begin in the leaf order.
std::vector<Index> first_positions(const Dendrogram& tree) {
  check_dendrogram(tree);
  const Index n = tree.n_leaves();
  std::vector<Index> positions(2 * n - 1);
  for (Index i = n - 2; i >= 0; --i) {
    const Merge& merge = tree.merges[i];
    positions[merge.left] = positions[n + i];
    positions[merge.right] = positions[n + i] + size_of(tree, merge.left);
  }
  return positions;
}

}  // namespace

void check_dendrogram(const Dendrogram& tree) {
  const Index n = tree.n_leaves();
  std::vector<bool> used(2 * n - 1);
  for (Index i = 0; i < n - 1; ++i) {
    const Merge& merge = tree.merges[i];
    for (const Index node : {merge.left, merge.right}) {
      require<DataError>(node >= 0 && node < n + i && !used[node],
                         "merge {} joins node {}; expected an unused node below {}", i, node,
                         n + i);
      used[node] = true;
    }
    const Index size = size_of(tree, merge.left) + size_of(tree, merge.right);
    require<DataError>(merge.size == size, "merge {} has size {}; expected {}", i, merge.size,
                       size);
    require<DataError>(std::isfinite(merge.height),
                       "merge {} has height {}; expected a finite number", i, merge.height);
  }
}

Matrix<double> linkage_matrix(const Dendrogram& tree) {
  Matrix<double> matrix(std::ssize(tree.merges), 4, large_vector<double>(4 * tree.merges.size()));
  double* out = matrix.data();
  for (const Merge& merge : tree.merges) {
    *out++ = static_cast<double>(merge.left);
    *out++ = static_cast<double>(merge.right);
    *out++ = merge.height;
    *out++ = static_cast<double>(merge.size);
  }
  return matrix;
}

Dendrogram dendrogram_of(MatrixView<double> matrix) {
  require<DataError>(matrix.cols() == 4, "the linkage matrix has {} columns; expected 4",
                     matrix.cols());
  Dendrogram tree;
  tree.merges.reserve(matrix.rows());
  for (Index i = 0; i < matrix.rows(); ++i) {
    const auto whole = [&](Index j) {
      const double value = matrix(i, j);
      require<DataError>(
          std::abs(value) < 0x1p53 && value == static_cast<double>(static_cast<Index>(value)),
          "merge {} has {} in column {}; expected a whole number", i, value, j);
      return static_cast<Index>(value);
    };
    tree.merges.push_back({whole(0), whole(1), matrix(i, 2), whole(3)});
  }
  check_dendrogram(tree);
  return tree;
}

std::vector<Label> cut_by_count(const Dendrogram& tree, Index n_clusters) {
  check_dendrogram(tree);
  check_cluster_count(n_clusters, tree.n_leaves());
  return cut(tree, [&](Index merge) { return merge < tree.n_leaves() - n_clusters; });
}

std::vector<Label> cut_by_height(const Dendrogram& tree, double height) {
  check_dendrogram(tree);
  require<ParameterError>(!std::isnan(height), "the height is NaN; expected a number");
  const Index n = tree.n_leaves();
  std::vector<bool> made(2 * n - 1, true);
  for (Index i = 0; i < n - 1; ++i) {
    const Merge& merge = tree.merges[i];
    made[n + i] = merge.height <= height && made[merge.left] && made[merge.right];
  }
  return cut(tree, [&](Index merge) -> bool { return made[n + merge]; });
}

std::vector<Index> leaf_order(const Dendrogram& tree) {
  const std::vector<Index> positions = first_positions(tree);
  std::vector<Index> order(tree.n_leaves());
  for (Index row = 0; row < tree.n_leaves(); ++row) order[positions[row]] = row;
  return order;
}

std::vector<double> cophenetic_distances(const Dendrogram& tree, const Execution& execution) {
  const Index n = tree.n_leaves();
  check_distances_fit(n);
  std::vector<double> distances = large_vector<double>(n * (n - 1) / 2);
  cophenetic_distances(tree, distances, execution);
  return distances;
}

void cophenetic_distances(const Dendrogram& tree, std::span<double> distances,
                          const Execution& execution) {
  const Index n = tree.n_leaves();
  require<ParameterError>(std::ssize(distances) == n * (n - 1) / 2,
                          "the place for the distances has {} entries; expected {}",
                          distances.size(), n * (n - 1) / 2);
  const std::vector<Index> positions = first_positions(tree);
  std::vector<Index> parents(2 * n - 1, -1);
  for (Index i = 0; i < n - 1; ++i)
    parents[tree.merges[i].left] = parents[tree.merges[i].right] = i;
  Executor(execution).for_blocks(n, 64, [&](Range rows) {
    std::vector<double> by_position(n);
    std::vector<Index> order(rows.size());
    std::iota(order.begin(), order.end(), rows.begin);
    std::ranges::sort(order, {}, [&](Index row) { return positions[row]; });
    // Two rows differ only under the merge that joins them, which is low for neighbouring leaves.
    Index previous = -1;
    for (const Index row : order) {
      for (Index node = row; parents[node] >= 0 && positions[node] > previous;
           node = n + parents[node]) {
        const Merge& merge = tree.merges[parents[node]];
        const Index sibling = merge.left + merge.right - node;
        std::fill_n(&by_position[positions[sibling]], size_of(tree, sibling), merge.height);
      }
      previous = positions[row];
      double* out = distances.data() + row * (2 * n - row - 1) / 2;
      for (Index other = row + 1; other < n; ++other) *out++ = by_position[positions[other]];
    }
  });
}

}  // namespace covey

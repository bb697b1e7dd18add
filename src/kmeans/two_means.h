#pragma once

#include <optional>
#include <string>
#include <vector>

#include "covey/bisecting.h"
#include "kmeans/rows.h"

namespace covey::kmeans {

struct Cluster {
  std::vector<Index> members;
  std::vector<double> center;
  double weight = 0;
  double sse = 0;
};

struct Split {
  Cluster halves[2];
  bool converged = false;
  std::string method;

  double sse() const { return halves[0].sse + halves[1].sse; }
};

/// Splits `members` in two; each goes to the nearer of the two centres. Gives nothing if they are
/// all equal. The result depends only on the members, the options and `stream`.
std::optional<Split> two_means(const Rows& all, const std::vector<Index>& members,
                               const BisectingOptions& options, std::uint64_t stream);

}  // namespace covey::kmeans

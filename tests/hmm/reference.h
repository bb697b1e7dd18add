// Slow, plain answers to compare with, and random problems to ask them of.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "covey/hmm_fit.h"
#include "support/testing.h"

namespace covey::testing {

using Long = long double;
constexpr Long kNever = -HUGE_VALL;

inline Long log_add(Long a, Long b) {
  if (a < b) std::swap(a, b);
  return b - a > -60 ? a + std::log1p(std::exp(b - a)) : a;
}

inline Long log_end(const MarkovChain& chain, Index state) {
  return chain.end.empty() ? 0 : std::log(Long{chain.end[state]});
}

/// The joint log-probability of a path and its observations.
template <class Path>
Long path_score(const MarkovChain& chain, MatrixView<double> densities, const Path& path) {
  Long score = std::log(Long{chain.start[path[0]]}) + log_end(chain, path[densities.rows() - 1]);
  for (Index t = 0; t < densities.rows(); ++t) {
    score += densities(t, path[t]);
    if (t > 0) score += std::log(chain.transitions(path[t - 1], path[t]));
  }
  return score;
}

struct Truth {
  Long log_likelihood = kNever;
  std::vector<Long> best_scores;  ///< falling; of every possible path, or of the best alone
  Matrix<double> posteriors, filtered, arcs;
};

/// By going through every path of one sequence. Leaves `filtered` empty.
inline Truth enumerate(const MarkovChain& chain, MatrixView<double> densities) {
  const Index n = densities.rows(), k = densities.cols();
  const auto for_each_path = [&](const auto& body) {
    std::vector<Index> path(n);
    for (Index t = 0; t < n;) {
      const Long score = path_score(chain, densities, path);
      if (score > kNever) body(path, score);
      for (t = 0; t < n && ++path[t] == k; ++t) path[t] = 0;
    }
  };
  Truth truth{kNever, {}, {n, k}, {}, {k, k}};
  for_each_path([&](const auto&, Long score) {
    truth.log_likelihood = log_add(truth.log_likelihood, score);
    truth.best_scores.push_back(score);
  });
  std::sort(truth.best_scores.rbegin(), truth.best_scores.rend());
  for_each_path([&](const auto& path, Long score) {
    const auto share = static_cast<double>(std::exp(score - truth.log_likelihood));
    for (Index t = 0; t < n; ++t) {
      truth.posteriors(t, path[t]) += share;
      if (t > 0) truth.arcs(path[t - 1], path[t]) += share;
    }
  });
  return truth;
}

/// By the textbook recursions in long double logarithms.
inline Truth recurse(const MarkovChain& chain, MatrixView<double> densities) {
  const Index n = densities.rows(), k = densities.cols();
  struct Arc {
    Index from, to;
    Long log;
  };
  std::vector<Arc> arcs;
  for (Index i = 0; i < k * k; ++i) {
    const Long p = chain.transitions(i / k, i % k);
    if (p > 0) arcs.push_back({i / k, i % k, std::log(p)});
  }
  Matrix<Long> ahead(n, k, kNever), back = ahead, best = ahead;
  for (Index j = 0; j < k; ++j) {
    ahead(0, j) = best(0, j) = std::log(Long{chain.start[j]}) + densities(0, j);
    back(n - 1, j) = log_end(chain, j);
  }
  for (Index t = 1, u = n - 1; t < n; ++t, --u) {
    for (const auto [i, j, log] : arcs) {
      ahead(t, j) = log_add(ahead(t, j), ahead(t - 1, i) + log + densities(t, j));
      best(t, j) = std::max(best(t, j), best(t - 1, i) + log + densities(t, j));
      back(u - 1, i) = log_add(back(u - 1, i), log + densities(u, j) + back(u, j));
    }
  }
  Truth truth{kNever, {kNever}, {n, k}, {n, k}, {k, k}};
  for (Index j = 0; j < k; ++j) {
    truth.log_likelihood = log_add(truth.log_likelihood, ahead(n - 1, j) + back(n - 1, j));
    truth.best_scores[0] = std::max(truth.best_scores[0], best(n - 1, j) + back(n - 1, j));
  }
  const auto share = [](Long log) { return std::exp(static_cast<double>(log)); };
  for (Index t = 0; t < n; ++t) {
    const Long so_far = std::accumulate(ahead.row(t), ahead.row(t + 1), kNever, log_add);
    for (Index j = 0; j < k; ++j) {
      truth.filtered(t, j) = share(ahead(t, j) - so_far);
      truth.posteriors(t, j) = share(ahead(t, j) + back(t, j) - truth.log_likelihood);
    }
    for (const auto [i, j, log] : arcs) {
      if (t == 0) break;
      truth.arcs(i, j) +=
          share(ahead(t - 1, i) + log + densities(t, j) + back(t, j) - truth.log_likelihood);
    }
  }
  return truth;
}

inline Matrix<double> column(std::vector<double> values) {
  const Index rows = std::ssize(values);
  return {rows, 1, std::move(values)};
}

/// Rows of probabilities. An entry is 0 with probability `zeros`, and the others span `decades`.
inline Matrix<double> random_rows(Index rows, Index cols, double zeros, double decades,
                                  Random& random) {
  Matrix<double> table(rows, cols);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < cols; ++j) {
      if (random.uniform() >= zeros) table(i, j) = std::pow(10, -decades * random.uniform());
    }
    table(i, random.below(cols)) += 0.1;
    const double total = std::accumulate(table.row(i), table.row(i + 1), 0.0);
    for (Index j = 0; j < cols; ++j) table(i, j) /= total;
  }
  return table;
}

inline MarkovChain random_chain(Index k, double zeros, double decades, Random& random) {
  const Matrix<double> start = random_rows(1, k, zeros, decades, random);
  return {{start.data(), start.data() + k}, random_rows(k, k, zeros, decades, random)};
}

inline void expect_close(std::span<const double> actual, std::span<const double> expected,
                         double tolerance, const char* what) {
  ASSERT_EQ(actual.size(), expected.size()) << what;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    ASSERT_NEAR(actual[i], expected[i], tolerance * (1 + std::abs(expected[i]))) << what << i;
  }
}

}  // namespace covey::testing

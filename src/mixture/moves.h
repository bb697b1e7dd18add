// Split-and-merge moves: EM cannot carry a spare component across the data to where one is lacking.
#pragma once

#include <optional>
#include <vector>

#include "mixture/arena.h"

namespace covey {

struct Move {
  Label removed = 0;  ///< its rows go to the other components
  Label split = -1;   ///< half of its rows go to the freed component; -1 for no split
};

/// The moves from one model, and what each promises.
class Moves {
 public:
  /// `arena` has made its points. `model` must outlive this.
  Moves(Arena& arena, const MixtureModel& model, std::uint64_t seed);

  /// At most `count` moves, the most promising first.
  std::vector<Move> ranked(Index count) const;
  /// For two components that overlap so much that they form one mode: merge them and cut anew.
  std::optional<Move> between_twins() const;

  MixtureModel apply(const Move& move) const;

 private:
  /// A row's two likeliest components, and the probability of all but the first.
  struct Membership {
    Label first = 0;
    Label second = 0;
    double rest = 0;
  };

  /// A plane through some rows' points.
  struct Cut {
    std::vector<double> normal;
    double threshold = 0;
    double gain = 0;

    double height(const float* point) const;
  };

  Cut best_cut(const Move& move) const;
  /// The plane midway between two centres of the points, as `whitener` maps those unless it is
  /// empty. Its gain is per row.
  static Cut cut_between(const Matrix<double>& centers, const Matrix<double>& whitener,
                         const Matrix<float>& points);

  Arena& arena_;
  const MixtureModel& model_;
  std::uint64_t seed_;
  Matrix<double> whitener_;
  std::vector<Membership> memberships_;
  std::vector<double> losses_;  ///< of log-likelihood, without each component
};

}  // namespace covey

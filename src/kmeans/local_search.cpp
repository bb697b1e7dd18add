#include "kmeans/local_search.h"

#include "kmeans/breathing.h"
#include "kmeans/hartigan.h"
#include "kmeans/lloyd.h"

namespace covey::kmeans {
namespace {

// In units of an average cluster's SSE, so that they suit any k.
constexpr double kRoughGain = 0.07;  // while there are extra centres
constexpr double kTrialGain = 0.02;
constexpr double kPolishGain = 0.005;
constexpr double kPromising = 0.25;  // a trial that is worse by more is not worth polishing
constexpr double kLargestSlack = 0.1;

constexpr double kDeepestRandomBreath = 0.3;  // as a share of k
constexpr double kLargestNoise = 3;

}  // namespace

LocalSearch::LocalSearch(Partition& partition, Centers& centers, Random& random)
    : partition_(partition),
      rows_(partition.rows()),
      random_(random),
      best_(centers),
      current_sse_(partition.assign(best_).sse),
      history_{current_sse_} {}

double LocalSearch::descend(Centers& centers, double gain, double deadline) {
  return run_lloyd(partition_, centers,
                   {.gain_tolerance = gain * one_cluster(), .deadline = deadline})
      .sse;
}

double LocalSearch::polish(Centers& centers, double sse, double deadline) {
  // Hartigan's rule is derived for centres that are means.
  if (rows_.center_rule().unit_length) return descend(centers, kPolishGain, deadline);
  while (rows_.work() < deadline) {
    hartigan_moves(partition_, centers);
    const double before = std::exchange(sse, descend(centers, kPolishGain, deadline));
    // Gains shrink from round to round, so give up on a gap that a few more would not close.
    const double gain = before - sse;
    if (gain <= kPolishGain * one_cluster() * sse || sse - 3 * gain > current_sse_) break;
  }
  return sse;
}

bool LocalSearch::try_centers(Centers centers, double deadline, double slack) {
  double sse = descend(centers, kTrialGain, deadline);
  if (sse < current_sse_ * (1 + kPromising * one_cluster())) sse = polish(centers, sse, deadline);
  constexpr double kRounding = 1e-9;
  if (sse >= current_sse_ * (1 + slack - kRounding)) {
    partition_.assign(current());
    return false;
  }
  current_sse_ = sse;
  if (sse < history_.back() * (1 - kRounding)) {
    best_ = std::move(centers);
    detour_.reset();
    history_.push_back(sse);
  } else {
    detour_ = std::move(centers);
  }
  return true;
}

bool LocalSearch::breathe(Index depth, double noise, double deadline, double slack) {
  Centers more = breathe_in(partition_, current(), depth, noise, random_);
  if (more.rows() == best_.rows()) return false;
  descend(more, kRoughGain, deadline);
  more = breathe_out(rows_, more, best_.rows(), noise, random_);
  return try_centers(std::move(more), deadline, slack);
}

void LocalSearch::wander(double deadline) {
  const double budget = deadline - rows_.work();
  const Index deepest = std::max<Index>(1, std::lround(kDeepestRandomBreath * best_.rows()));
  while (rows_.work() < deadline && history_.back() > 0) {
    rows_.executor().poll();
    const double slack = kLargestSlack * one_cluster() * (deadline - rows_.work()) / budget;
    const Index depth = 1 + random_.below(deepest);
    const double noise = kLargestNoise * random_.uniform();
    breathe(depth, noise, deadline, slack * random_.uniform());
  }
}

}  // namespace covey::kmeans

// Every path but the best follows a better one back to some row, takes another predecessor there,
// and from then on the best ones. The Viterbi scores give such a detour's exact total at once.
#include <cmath>
#include <set>

#include "core/require.h"
#include "hmm/call.h"

namespace covey {
namespace {

/// In all paths together, unless they are few.
constexpr Index kMostStates = Index{1} << 27;
constexpr Index kFewPaths = 100;

struct Detour {
  double score = 0;
  Index parent = -1;  ///< the path that it follows after `row`
  Index row = 0;
  Label state = 0;

  bool operator<(const Detour& other) const { return score > other.score; }
};

class PathSearch {
 public:
  PathSearch(const hmm::PreparedChain& chain, MatrixView<double> scores, Index count)
      : incoming_(chain.incoming()),
        logs_(chain.log_probabilities()),
        scores_(scores),
        wanted_(count) {
    const Index last = scores.rows() - 1;
    for (Label j = 0; j < chain.states(); ++j) {
      offer({scores(last, j) + chain.end(hmm::Semiring::max)[j], -1, last, j});
    }
  }

  bool done() const { return detours_.empty(); }

  void add_next(std::vector<ScoredPath>& paths) {
    const Detour detour = detours_.extract(detours_.begin()).value();
    --wanted_;
    std::vector<Label> path =
        detour.parent < 0 ? std::vector<Label>(scores_.rows()) : paths[detour.parent].states;
    path[detour.row] = detour.state;
    for (Index t = detour.row; t > 0; --t) {
      const Range arcs{incoming_.first[path[t]], incoming_.first[path[t] + 1]};
      const auto score_by = [&](Index at) {
        return scores_(t - 1, incoming_.sources[at]) + logs_[incoming_.arcs[at]];
      };
      Index best = arcs.begin;
      for (Index at = arcs.begin; at < arcs.end; ++at) {
        if (score_by(at) >= score_by(best)) best = at;
      }
      path[t - 1] = incoming_.sources[best];
      for (Index at = arcs.begin; at < arcs.end; ++at) {
        const double loss = score_by(best) - score_by(at);
        if (at != best)
          offer({detour.score - loss, std::ssize(paths), t - 1, incoming_.sources[at]});
      }
    }
    paths.push_back({std::move(path), detour.score});
  }

 private:
  /// Keeps only as many detours as there are paths still wanted.
  void offer(const Detour& detour) {
    if (wanted_ == 0 || detour.score == hmm::kLogZero) return;
    if (std::ssize(detours_) == wanted_) {
      if (!(detour < *detours_.rbegin())) return;
      detours_.erase(std::prev(detours_.end()));
    }
    detours_.insert(detour);
  }

  const hmm::IncomingArcs& incoming_;
  std::span<const double> logs_;
  MatrixView<double> scores_;
  Index wanted_;
  std::multiset<Detour> detours_;
};

}  // namespace

std::vector<ScoredPath> best_paths(const HmmModel& model, const Sequences& sequence, Index count,
                                   const Execution& execution) {
  require<ParameterError>(count > 0, "the number of paths is {}; expected 1 or more", count);
  require<DataError>(sequence.count() == 1, "there are {} sequences; expected one",
                     sequence.count());
  require<DataError>(sequence.rows() < std::numeric_limits<std::int32_t>::max(),
                     "the sequence has {} rows; expected fewer than 2^31", sequence.rows());
  hmm::Call call(model, sequence, execution);
  const Index most = std::max(kFewPaths, kMostStates / (sequence.rows() + 32));
  require<ParameterError>(count <= most || std::pow(model.n_states(), sequence.rows()) <= most,
                          "the number of paths is {}; expected at most {} for {} rows", count, most,
                          sequence.rows());
  const auto [scores, offset] = call.passes.lattice().best_scores({0, {0, sequence.rows()}});
  PathSearch search(call.passes.chain(), scores, count);
  if (search.done()) call.passes.decode([](const hmm::Passed&) {});  // throws, with the position
  std::vector<ScoredPath> paths;
  while (!search.done()) {
    call.executor.poll();
    search.add_next(paths);
  }
  for (ScoredPath& path : paths) path.log_probability += offset;
  return paths;
}

}  // namespace covey

#include "hmm/sweep.h"

#include <algorithm>
#include <cmath>

namespace covey::hmm {
namespace {

/// Consecutive blocks of one sequence, in the sweep's direction.
struct Stretch {
  Index first = 0;
  Index last = 0;
  bool follows = false;  ///< the stretch before it in the list hands over to it
  std::vector<double> handover{};
};

class Sweep {
 public:
  using Run = FunctionRef<void(std::span<const Piece>, Deliver)>;

  Sweep(const Plan& plan, const SweepOptions& options, Matrix<double>& messages,
        const Executor& executor, Run run)
      : blocks_(plan.blocks()),
        step_(options.direction == Direction::ahead ? 1 : -1),
        tolerance_(options.tolerance),
        messages_(messages),
        executor_(executor),
        run_(run) {
    // The first block of each stretch is run twice, so stretches are long, yet many.
    const Index length = options.speculate ? std::clamp<Index>(std::ssize(blocks_) / 32, 3, 256)
                                           : std::ssize(blocks_);
    for (const Range sequence : plan.long_sequences()) {
      const Index origin = step_ > 0 ? sequence.begin : sequence.end - 1;
      const Index count = divide_up(sequence.size(), length);
      for (Index i = 0; i < count; ++i) {
        stretches_.push_back({origin + step_ * (sequence.size() * i / count),
                              origin + step_ * (sequence.size() * (i + 1) / count - 1), i > 0});
      }
    }
  }

  void run_all() {
    std::vector<Stretch*> all;
    all.reserve(stretches_.size());
    for (Stretch& stretch : stretches_) all.push_back(&stretch);
    run_round(all, false);
  }

  /// Reruns stretches that did not start from what was handed to them: all, or in each sequence the
  /// first, whose handover is final. Returns whether there were any.
  bool repair(bool all) {
    std::vector<Stretch*> stale;
    bool upstream_is_final = true;
    for (Index i = 0; i < std::ssize(stretches_); ++i) {
      Stretch& stretch = stretches_[i];
      if (!stretch.follows) {
        upstream_is_final = true;
      } else if ((all || upstream_is_final) && replace(stretch.first, stretches_[i - 1].handover)) {
        stale.push_back(&stretch);
        upstream_is_final = false;
      }
    }
    run_round(stale, true);
    return !stale.empty();
  }

 private:
  /// Stores a block's message, unless it is the same as before.
  bool replace(Index block, std::span<const double> message) {
    const auto close = [&](double a, double b) { return a == b || std::abs(a - b) <= tolerance_; };
    if (std::equal(message.begin(), message.end(), messages_.row(block), close)) return false;
    std::ranges::copy(message, messages_.row(block));
    return true;
  }

  void run_round(std::span<Stretch* const> stretches, bool repairing) {
    const Index count = std::ssize(stretches);
    const Index group = count >= 16 ? 8 : std::clamp<Index>(divide_up(count, 2), 1, 4);
    executor_.for_blocks(count, group, [&](Range range) {
      run_group(stretches.subspan(range.begin, range.size()), repairing);
    });
  }

  void run_group(std::span<Stretch* const> group, bool repairing) {
    std::vector<Piece> now, next;
    for (const Stretch* stretch : group) now.push_back(blocks_[stretch->first]);
    for (; !now.empty(); now.swap(next), next.clear()) {
      executor_.poll();
      run_(now, [&](const Piece& piece, std::span<const double> message) {
        const auto ended = std::ranges::find(group, piece.block, &Stretch::last);
        if (ended != group.end()) {
          (*ended)->handover.assign(message.begin(), message.end());
        } else if (replace(piece.block + step_, message) || !repairing) {
          next.push_back(blocks_[piece.block + step_]);
        }
      });
    }
  }

  std::span<const Piece> blocks_;
  Index step_;
  double tolerance_;
  Matrix<double>& messages_;
  const Executor& executor_;
  Run run_;
  std::vector<Stretch> stretches_;
};

}  // namespace

void sweep(const Plan& plan, const SweepOptions& options, Matrix<double>& messages,
           const Executor& executor, FunctionRef<void(std::span<const Piece>, Deliver)> run) {
  if (plan.blocks().empty()) return;
  std::ranges::fill(messages.values(), options.guess);
  Sweep state(plan, options, messages, executor, run);
  state.run_all();
  for (bool all = true; state.repair(all);) all = false;
}

}  // namespace covey::hmm

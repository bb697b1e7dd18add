#include "hmm/passes.h"

#include <bit>
#include <cmath>

#include "hmm/observations.h"
#include "hmm/sweep.h"

namespace covey::hmm {
namespace {

// A mismatch between checkpoints bounds the relative error of all that follows. These are a little
// above the rounding in a block, which is larger in the max semiring since it is not rescaled.
constexpr double kSumTolerance = 2e-13;
constexpr double kMaxTolerance = 1e-10;

constexpr Index kMostTasks = 256;
/// A task should do this many multiplications for each value of the statistics that it merges.
constexpr Index kWorkPerMergedValue = 1200;

}  // namespace

void filter_in_order(Lattice& lattice, Checkpoints& checkpoints, Range rows, bool opens,
                     Visit visit) {
  const Index length = block_length(rows.size());
  for (Index begin = rows.begin; begin < rows.end; begin += length, opens = false) {
    // The row after the block is not read, so it need not exist.
    const Piece block{0, {begin, std::min(begin + length, rows.end) + 1}, 0, opens, false};
    lattice.filter({&block, 1}, [&](const Passed& passed) {
      visit(passed);
      std::ranges::copy(passed.message, checkpoints.ahead.row(0));
    });
  }
}

Index first_impossible(MatrixView<double> filtered) {
  const auto is_empty = [&](Index i) {
    return std::all_of(filtered.row(i), filtered.row(i + 1), [](double p) { return p == 0; });
  };
  Index i = filtered.rows();
  while (i > 0 && is_empty(i - 1)) --i;
  return i < filtered.rows() ? i : -1;
}

Passes::Passes(const HmmModel& model, const Sequences& data, const Plan& plan,
               const Executor& executor)
    : model_(model),
      data_(data),
      plan_(plan),
      executor_(executor),
      chain_(model.chain),
      emission_(prepare_emission(model.emission, data, executor)),
      lattices_(executor),
      totals_(data.count()) {}

void Passes::record(const Passed& passed) {
  if (passed.piece.whole()) totals_[passed.piece.sequence] = passed.gain;
}

void Passes::for_batches(Index count, FunctionRef<void(std::span<const Piece>)> body) {
  executor_.for_each(count, [&](Index i) { body(plan_.batch(i)); });
}

void Passes::sweep_checkpoints(Semiring semiring, Direction direction, bool with_end) {
  const std::span<const Piece> blocks = plan_.blocks();
  if (blocks.empty()) return;
  const bool ahead = direction == Direction::ahead;
  Matrix<double>& messages = ahead ? checkpoints_.ahead : checkpoints_.back;
  messages = Matrix<double>(std::ssize(blocks), chain_.states());
  std::vector<double> gains(blocks.size());
  const double tolerance = semiring == Semiring::max ? kMaxTolerance : kSumTolerance;
  const std::optional<Words> words = Words::of(chain_, model_.emission, data_, semiring, direction);
  sweep(plan_, {direction, 0, tolerance, !chain_.one_way()}, messages, executor_,
        [&](std::span<const Piece> pieces, Deliver deliver) {
          lattice().propagate(pieces, semiring, direction, words, [&](const Passed& passed) {
            gains[passed.piece.block] = passed.gain;
            deliver(passed.piece, passed.message);
          });
        });
  if (!ahead) return;
  for (const Range sequence : plan_.long_sequences()) {
    if (!with_end) {
      lattice().filter(blocks.subspan(sequence.end - 1, 1),
                       [&](const Passed& passed) { gains[sequence.end - 1] = passed.gain; });
    }
    long double total = 0;
    for (Index block = sequence.begin; block < sequence.end; ++block) total += gains[block];
    totals_[blocks[sequence.begin].sequence] = static_cast<double>(total);
  }
}

void Passes::sweep_both_ways() {
  if (plan_.blocks().empty()) return;
  executor_.for_each(2, [&](Index i) {
    sweep_checkpoints(Semiring::scaled, i == 0 ? Direction::ahead : Direction::back);
  });
}

void Passes::require_possible() {
  const Index sequence = std::ranges::find(totals_, kLogZero) - totals_.begin();
  if (sequence == data_.count()) return;
  check_observations(model_.emission, data_, executor_);
  const Range rows = rows_of(data_, sequence);
  checkpoints_.ahead = Matrix<double>(1, chain_.states());
  filter_in_order(lattice(), checkpoints_, rows, true, [&](const Passed& passed) {
    const Index at = first_impossible(passed.probabilities);
    if (at >= 0) throw ImpossibleSequence(sequence, passed.piece.rows.begin + at - rows.begin);
  });
  throw ImpossibleSequence(sequence, rows.size() - 1, true);
}

std::vector<double> Passes::score() {
  sweep_checkpoints(Semiring::scaled, Direction::ahead);
  for_batches(plan_.n_whole_batches(), [&](std::span<const Piece> pieces) {
    lattice().propagate(pieces, Semiring::scaled, Direction::ahead, {},
                        [&](const Passed& passed) { record(passed); });
  });
  // An infinite observation looks like an impossible one.
  if (std::ranges::count(totals_, kLogZero) > 0) {
    check_observations(model_.emission, data_, executor_);
  }
  return totals_;
}

std::vector<double> Passes::filter(Visit visit) {
  sweep_checkpoints(Semiring::scaled, Direction::ahead, false);
  for_batches(plan_.n_batches(), [&](std::span<const Piece> pieces) {
    lattice().filter(pieces, [&](const Passed& passed) {
      record(passed);
      visit(passed);
    });
  });
  require_possible();
  return totals_;
}

std::vector<double> Passes::smooth(Visit visit) {
  sweep_both_ways();
  require_possible();
  for_batches(plan_.n_batches(), [&](std::span<const Piece> pieces) {
    lattice().smooth(pieces, nullptr, [&](const Passed& passed) {
      record(passed);
      visit(passed);
    });
  });
  require_possible();
  return totals_;
}

std::vector<double> Passes::decode(Visit visit) {
  sweep_checkpoints(Semiring::max, Direction::ahead);
  require_possible();
  // On the way back, the message is the state in a block's last row.
  Matrix<double> last_states(std::ssize(plan_.blocks()), 1);
  const auto last_state = [&](const Piece& piece) {
    return static_cast<Label>(last_states(piece.block, 0));
  };
  sweep(plan_, {Direction::back, -1}, last_states, executor_,
        [&](std::span<const Piece> pieces, Deliver deliver) {
          lattice().decode(pieces, last_state, [&](const Passed& passed) {
            visit(passed);
            const double first_state = passed.path.front();
            deliver(passed.piece, {&first_state, 1});
          });
        });
  for_batches(plan_.n_whole_batches(), [&](std::span<const Piece> pieces) {
    lattice().decode(pieces, last_state, [&](const Passed& passed) {
      record(passed);
      visit(passed);
    });
  });
  require_possible();
  return totals_;
}

Index Passes::count_tasks() const {
  const Index k = chain_.states();
  const Index arcs = model_.chain.transitions.n_arcs();
  const Index emission = count_parameters(model_.emission);
  const bool symbols = std::holds_alternative<CategoricalEmission>(model_.emission);
  const Index work = data_.rows() * (3 * arcs + 100 + (symbols ? k : 2 * emission));
  const Index tasks = work / (kWorkPerMergedValue * (arcs + emission + 100));
  return std::min<Index>(plan_.n_batches(),
                         std::bit_floor<std::size_t>(std::clamp<Index>(tasks, 2, kMostTasks)));
}

std::vector<double> Passes::collect(Visit visit, HmmStatistics& statistics) {
  sweep_both_ways();
  require_possible();
  const Index tasks = count_tasks();
  Tally tally = executor_.sum_blocks(tasks, 1, [&](Range task) {
    Tally own;
    // Batches are sorted by length, so each task takes some of every length.
    for (Index i = task.begin; i < plan_.n_batches(); i += tasks) {
      executor_.poll();
      lattice().smooth(plan_.batch(i), &own, [&](const Passed& passed) {
        record(passed);
        visit(passed);
      });
    }
    own.emission = lattice().reader().take_tally();
    return own;
  });
  require_possible();

  const std::span<const double> starts = tally.starts.values();
  statistics = {{starts.begin(), starts.end()},
                std::vector<double>(model_.chain.transitions.n_arcs()),
                emission_->finish(std::move(tally.emission))};
  chain_.add_counts(Semiring::scaled, tally.arcs[0].values(), statistics.arcs);
  chain_.add_counts(Semiring::log, tally.arcs[1].values(), statistics.arcs);
  const double least = kernels::kLeastPosterior * std::ranges::max(statistics.starts);
  for (double& count : statistics.arcs) count = count < least ? 0 : count;
  return totals_;
}

std::vector<double> Passes::last_filtered(Index sequence) {
  std::vector<double> last;
  filter([&](const Passed& passed) {
    if (passed.piece.sequence != sequence || !passed.piece.closes) return;
    const double* row = passed.probabilities.row(passed.probabilities.rows() - 1);
    last.assign(row, row + chain_.states());
  });
  return last;
}

}  // namespace covey::hmm

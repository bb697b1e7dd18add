#include "hmm/prepared_chain.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/range.h"
#include "kernels/chain_tables.h"
#include "kernels/transpose.h"

namespace covey::hmm {
namespace {

// What an arc costs in the sparse kernels, in entries of the dense ones.
constexpr Index kBandedArcCost = 5;
constexpr Index kScatteredArcCost = 24;
/// Up to here a dense step takes a few cycles, whatever the zeros.
constexpr Index kAlwaysDense = 16;

template <class Body>
void for_each_arc(const Transitions& transitions, const Body& body) {
  const Label* targets = transitions.targets().data();
  for (Index i = 0; i < transitions.n_states(); ++i) {
    const Index end = transitions.first_arc(i + 1);
    for (Index arc = transitions.first_arc(i); arc < end; ++arc) body(i, Index{targets[arc]}, arc);
  }
}

/// The arcs of the reversed chain.
IncomingArcs outgoing_arcs(const Transitions& transitions) {
  const CsrView<double> sparse = transitions.sparse();
  IncomingArcs lists{{sparse.row_starts.begin(), sparse.row_starts.end()},
                     {sparse.columns.begin(), sparse.columns.end()},
                     std::vector<Index>(transitions.n_arcs())};
  std::iota(lists.arcs.begin(), lists.arcs.end(), 0);
  return lists;
}

}  // namespace

Index stride_for(Index states) {
  return round_up(states, std::max<Index>(kernels::chain_lanes(), 4));
}

bool safe_factors(std::span<const double> probabilities) {
  return std::ranges::none_of(probabilities,
                              [](double p) { return p > 0 && p < kernels::kLeastSafeFactor; });
}

PreparedChain::PreparedChain(const MarkovChain& chain)
    : chain_(chain), stride_(stride_for(states())), ends_(4, stride_) {
  const Index k = states();
  for (Index j = 0; j < k; ++j) {
    ends_(0, j) = ends_(1, j) = chain.start[j];
    ends_(2, j) = ends_(3, j) = chain.end.empty() ? 1 : chain.end[j];
  }
  kernels::take_logs({ends_.row(1), ends_.row(2)});
  kernels::take_logs({ends_.row(3), ends_.row(4)});

  const Transitions& transitions = chain.transitions;
  Index back = 0;
  Index ahead = 0;
  for (Index i = 0; i < k; ++i) {
    back = std::max(back, i - transitions.targets()[transitions.first_arc(i)]);
    ahead = std::max(ahead, transitions.targets()[transitions.first_arc(i + 1) - 1] - i);
  }
  one_way_ = back == 0 && k > 1;
  const bool banded = (back + ahead + 1) * k <= 2 * transitions.n_arcs();
  dense_ = k <= kAlwaysDense ||
           transitions.n_arcs() * (banded ? kBandedArcCost : kScatteredArcCost) >= k * k;
}

bool PreparedChain::has_exact_zeros() const {
  return exact_zeros_.get([&] {
    const std::span<const double> weights = chain_.transitions.probabilities();
    const bool zeros =
        std::ssize(weights) < states() * states() || std::ranges::count(weights, 0.0) > 0;
    return zeros && safe_factors(weights) && safe_factors(chain_.start) && safe_factors(chain_.end);
  });
}

std::span<const double> PreparedChain::log_probabilities() const {
  return log_probabilities_.get([&] {
    Buffer<double> logs(chain_.transitions.n_arcs());
    std::ranges::copy(chain_.transitions.probabilities(), logs.begin());
    kernels::take_logs(logs);
    return logs;
  });
}

const IncomingArcs& PreparedChain::incoming() const {
  return incoming_.get([&] {
    const Transitions& transitions = chain_.transitions;
    IncomingArcs lists{std::vector<Index>(states() + 1), std::vector<Label>(transitions.n_arcs()),
                       std::vector<Index>(transitions.n_arcs())};
    for (const Label target : transitions.targets()) ++lists.first[target + 1];
    std::partial_sum(lists.first.begin(), lists.first.end(), lists.first.begin());
    std::vector<Index> next = lists.first;
    for_each_arc(transitions, [&](Index source, Index target, Index arc) {
      lists.sources[next[target]] = static_cast<Label>(source);
      lists.arcs[next[target]++] = arc;
    });
    return lists;
  });
}

// In the scaled semiring the padding lanes repeat the last state, so that they never hold a row's
// least prediction alone. Their emissions are 0, which keeps them out of everything else.
PreparedChain::ArcTable PreparedChain::dense_table(Semiring semiring, Direction direction) const {
  const Index k = states();
  const Index lanes = kernels::chain_lanes();
  const bool scaled = semiring == Semiring::scaled;
  const std::span<const double> values =
      scaled ? chain_.transitions.probabilities() : log_probabilities();
  Buffer<double> weights(k * stride_, scaled ? 0 : kLogZero);
  const auto entry = [&](Index source, Index target) -> double& {
    return weights[(target & -lanes) * k + source * lanes + (target & (lanes - 1))];
  };
  for_each_arc(chain_.transitions, [&](Index source, Index target, Index arc) {
    (direction == Direction::ahead ? entry(source, target) : entry(target, source)) = values[arc];
  });
  for (Index pad = k; scaled && pad < stride_; ++pad) {
    for (Index i = 0; i < k; ++i) entry(i, pad) = entry(i, k - 1);
  }
  const kernels::Arcs view{k, stride_, weights.data()};
  return {view, std::move(weights)};
}

// The n-th term of a vector of targets holds each one's n-th incoming arc.
PreparedChain::ArcTable PreparedChain::sparse_table(Semiring semiring, Direction direction) const {
  const Index k = states();
  const Index lanes = kernels::chain_lanes();
  const bool scaled = semiring == Semiring::scaled;
  const std::span<const double> values =
      scaled ? chain_.transitions.probabilities() : log_probabilities();
  const IncomingArcs reversed =
      direction == Direction::back ? outgoing_arcs(chain_.transitions) : IncomingArcs{};
  const IncomingArcs& lists = direction == Direction::back ? reversed : incoming();
  const auto arcs_into = [&](Index target) {
    if (target >= k && !scaled) return Range{};
    target = std::min(target, k - 1);
    return Range{lists.first[target], lists.first[target + 1]};
  };

  ArcTable table{.view = {k, stride_}, .term_starts = {0}};
  for (Index first = 0; first < stride_; first += lanes) {
    Index depth = 0;
    for (Index j = first; j < first + lanes; ++j) depth = std::max(depth, arcs_into(j).size());
    table.term_starts.push_back(table.term_starts.back() + depth);
  }
  const Index terms = table.term_starts.back();
  table.weights = Buffer<double>(terms * lanes, scaled ? 0 : kLogZero);
  table.windows.resize(terms);
  table.sources.assign(terms * lanes, -1);
  table.arcs.assign(terms * lanes, -1);
  for (Index vector = 0; vector < stride_ / lanes; ++vector) {
    for (Index term = table.term_starts[vector]; term < table.term_starts[vector + 1]; ++term) {
      Index lowest = k;
      Index highest = 0;
      for (Index lane = 0; lane < lanes; ++lane) {
        const Index target = vector * lanes + lane;
        const Index at = arcs_into(target).begin + term - table.term_starts[vector];
        if (at >= arcs_into(target).end) continue;
        table.sources[term * lanes + lane] = lists.sources[at];
        table.weights[term * lanes + lane] = values[lists.arcs[at]];
        if (target < k) table.arcs[term * lanes + lane] = lists.arcs[at];
        lowest = std::min<Index>(lowest, lists.sources[at]);
        highest = std::max<Index>(highest, lists.sources[at]);
      }
      // An aligned window can be read straight from the store that has just written it.
      const Index aligned = lowest & -lanes;
      const Index window = highest < aligned + lanes ? aligned : lowest;
      const bool covered = highest < window + lanes;
      table.windows[term] = covered ? static_cast<std::int32_t>(window) : -1;
      for (std::int64_t& source : std::span(table.sources).subspan(term * lanes, lanes)) {
        source = std::max<Index>(source, lowest) - (covered ? window : 0);
      }
    }
  }
  table.view.weights = table.weights.data();
  table.view.term_starts = table.term_starts.data();
  table.view.windows = table.windows.data();
  table.view.sources = table.sources.data();
  return table;
}

const PreparedChain::ArcTable& PreparedChain::table(Semiring semiring, Direction direction) const {
  return tables_[static_cast<int>(semiring)][static_cast<int>(direction)].get([&] {
    return dense_ && semiring != Semiring::log ? dense_table(semiring, direction)
                                               : sparse_table(semiring, direction);
  });
}

const kernels::Arcs& PreparedChain::arcs(Semiring semiring, Direction direction) const {
  return table(semiring, direction).view;
}

Index PreparedChain::count_slots(Semiring semiring) const {
  const ArcTable& ahead = table(semiring, Direction::ahead);
  return ahead.view.dense() ? stride_ * stride_ : ahead.weights.size();
}

void PreparedChain::add_counts(Semiring semiring, std::span<const double> sums,
                               std::span<double> counts) const {
  if (sums.empty()) return;
  const ArcTable& ahead = table(semiring, Direction::ahead);
  const std::span<const double> weights = chain_.transitions.probabilities();
  if (ahead.view.dense()) {
    for_each_arc(chain_.transitions, [&](Index source, Index target, Index arc) {
      counts[arc] += weights[arc] * sums[source * stride_ + target];
    });
    return;
  }
  for (Index slot = 0; slot < std::ssize(sums); ++slot) {
    const Index arc = ahead.arcs[slot];
    if (arc >= 0) counts[arc] += sums[slot] * (semiring == Semiring::scaled ? weights[arc] : 1);
  }
}

kernels::RankedArcs PreparedChain::ranked() const {
  const Index k = states();
  const Buffer<double>& rows = ranked_.get([&] {
    const std::span<const double> logs = log_probabilities();
    Buffer<double> made((k + 2) * stride_, kLogZero);
    const Transitions& transitions = chain_.transitions;
    for (Index i = 0; i < k; ++i) {
      double best_leaving = kLogZero;
      for (Index arc = transitions.first_arc(i); arc < transitions.first_arc(i + 1); ++arc) {
        const Index j = transitions.targets()[arc];
        made[i * stride_ + j] = logs[arc];
        if (j != i && logs[arc] > best_leaving) best_leaving = logs[arc];
      }
      made[k * stride_ + i] = made[i * stride_ + i];
      made[(k + 1) * stride_ + i] = best_leaving;
    }
    return made;
  });
  return {k, stride_, rows.data(), &rows[k * stride_], &rows[(k + 1) * stride_]};
}

MatrixView<double> PreparedChain::incoming_table() const {
  const Index k = states();
  const Buffer<double>& rows = incoming_table_.get([&] {
    Buffer<double> made(k * stride_, kLogZero);
    kernels::transpose(ranked().outgoing, stride_, k, k, made.data(), stride_);
    return made;
  });
  return {rows.data(), k, stride_};
}

}  // namespace covey::hmm

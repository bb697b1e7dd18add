#include "hmm/lattice.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "emissions/arrays.h"
#include "hmm/observations.h"
#include "kernels/chain_tables.h"

namespace covey::hmm {
namespace {

/// From here, skipping sources beats the register tile.
constexpr Index kManyStates = 56;

struct Best {
  Label state = 0;
  double score = kLogZero;
};

/// The first state with the greatest a + b.
Best best_sum(const double* a, const double* b, Index states) {
  Best best;
  for (Label j = 0; j < states; ++j) {
    if (a[j] + b[j] > best.score) best = {j, a[j] + b[j]};
  }
  return best;
}

/// The logarithm of the semiring's inner product.
double log_inner(Semiring semiring, const double* a, const double* b, Index states) {
  if (semiring == Semiring::scaled) return std::log(std::transform_reduce(a, a + states, b, 0.0));
  const double peak = best_sum(a, b, states).score;
  if (semiring == Semiring::max || peak == kLogZero) return peak;
  double sum = 0;
  for (Index j = 0; j < states; ++j) sum += std::exp(a[j] + b[j] - peak);
  return peak + std::log(sum);
}

double zero_of(Semiring semiring) { return semiring == Semiring::scaled ? 0 : kLogZero; }

void multiply(std::span<double> values, double factor, Semiring semiring) {
  if (semiring == Semiring::scaled) return scale(values, factor);
  const double term = std::log(factor);
  for (double& value : values) value += term;
}

const double kLogLeastSafe = std::log(kernels::kLeastSafePrediction);

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  starts += other.starts;
  arcs[0] += other.arcs[0];
  arcs[1] += other.arcs[1];
  emission += other.emission;
  return *this;
}

Lattice::Lattice(const PreparedChain& chain, const PreparedEmission& emission,
                 const Sequences& data, const Checkpoints& checkpoints)
    : chain_(chain),
      emission_(emission),
      data_(data),
      checkpoints_(checkpoints),
      reader_(emission.reader(data)),
      message_(chain.states()) {}

void Lattice::until_exact(std::span<const Piece> pieces, Semiring first,
                          FunctionRef<void(Semiring)> attempt) {
  pieces_.assign(pieces.begin(), pieces.end());
  const auto longer = [](const Piece& a, const Piece& b) { return a.rows.size() > b.rows.size(); };
  if (!std::ranges::is_sorted(pieces_, longer)) std::ranges::stable_sort(pieces_, longer);
  settled_.assign(n_pieces(), 0);
  attempt(first);
  if (first != Semiring::scaled) return;
  Index left = 0;
  for (Index s = 0; s < n_pieces(); ++s) {
    if (!settled_[s]) pieces_[left++] = pieces_[s];
  }
  pieces_.resize(left);
  settled_.assign(left, 0);
  if (left > 0) attempt(Semiring::log);
}

// States that were left behind fall out of a scaled pass's range, so it would be run in vain.
bool Lattice::logs_are_cheaper() const {
  return chain_.one_way() && chain_.chain().transitions.n_arcs() <= 4 * chain_.states();
}

void Lattice::load(Semiring semiring, Pass pass) {
  strands_.clear();
  runs_.clear();
  slots_ = 0;
  for (const Piece& piece : pieces_) {
    const Index skipped = pass == Pass::back ? 1 : 0;
    const Range rows = pass == Pass::ahead ? piece.own_rows() : piece.rows;
    strands_.push_back({slots_, piece.rows.size()});
    runs_.push_back({{rows.begin + skipped, rows.end}, slots_ + skipped});
    slots_ += piece.rows.size();
  }
  std::int32_t* emission_rows = emission_rows_.get(1, slots_ + 1).data();
  emission_rows[slots_] = 0;
  const EmissionTable table = reader_->read(runs_, slots_, semiring, emission_rows);
  for (Index s = 0; s < n_pieces(); ++s) {
    const std::span own(emission_rows + strands_[s].first, strands_[s].length);
    if (pass == Pass::back) std::ranges::reverse(own);
    if (runs_[s].rows.size() < strands_[s].length) own.back() = table.neutral_row;
  }
  trellis_ = {.strands = strands_,
              .emissions = table.values,
              .emission_rows = emission_rows,
              .forward = forward_.get(slots_, chain_.stride()).data(),
              .posteriors = table.reusable,
              .scales = scales_.get(1, slots_).data(),
              .extremes = extremes_.get(n_pieces(), kernels::chain_lanes()).data()};
}

bool Lattice::place(const Piece& piece, Direction direction, Semiring semiring, double* row) const {
  const bool ahead = direction == Direction::ahead;
  if (ahead ? piece.opens : piece.closes) {
    std::copy_n(ahead ? chain_.start(semiring) : chain_.end(semiring), chain_.stride(), row);
    return true;
  }
  const double* logs = (ahead ? checkpoints_.ahead : checkpoints_.back).row(piece.block);
  bool safe = true;
  for (Index j = 0; j < chain_.states(); ++j) {
    row[j] = semiring == Semiring::scaled ? std::exp(logs[j]) : logs[j];
    safe &= logs[j] >= kLogLeastSafe || logs[j] == kLogZero;
  }
  std::fill(row + chain_.states(), row + chain_.stride(), zero_of(semiring));
  return safe;
}

void Lattice::run_forward(Semiring semiring, Pass pass, bool keep_rows) {
  const Direction direction = pass == Pass::back ? Direction::back : Direction::ahead;
  bool exact_zeros = semiring == Semiring::scaled && pass != Pass::both &&
                     chain_.has_exact_zeros() && emission_.has_exact_zeros();
  for (Index s = 0; s < n_pieces(); ++s) {
    exact_zeros &= place(pieces_[s], direction, semiring, row(trellis_.forward, s, 0));
    strands_[s].log_scale = runs_[s].log_scale;
  }
  if (semiring == Semiring::max && chain_.dense() && chain_.states() >= kManyStates) {
    kernels::forward_skipping(chain_.ranked(), trellis_, {keep_rows});
  } else {
    kernels::forward(semiring, chain_.arcs(semiring, direction), trellis_,
                     {keep_rows, exact_zeros});
  }
}

bool Lattice::run_words(const Words& words, Semiring semiring, Pass pass) {
  const auto suits = [&](const Piece& piece) {
    return (pass == Pass::back || !piece.closes) && (piece.rows.size() - 1) % words.length() == 0;
  };
  if (!std::ranges::all_of(pieces_, suits)) return false;
  load(semiring, pass);
  for (Index s = 0; s < n_pieces(); ++s) {
    kernels::Strand& strand = strands_[s];
    words.spell({emission_rows_.get(1, slots_).data() + strand.first,
                 static_cast<std::size_t>(strand.length)});
    strand.length = (strand.length - 1) / words.length() + 1;
    place(pieces_[s], pass == Pass::back ? Direction::back : Direction::ahead, semiring,
          row(trellis_.forward, s, 0));
  }
  kernels::forward_words(semiring, words.arcs(), trellis_);
  return std::ranges::min(strands_, {}, &kernels::Strand::extreme).extreme >=
         kernels::kLeastSafePrediction;
}

void Lattice::run_backward(Semiring semiring) {
  const Index stride = chain_.stride();
  trellis_.backward = backward_.get(slots_ + 1, stride).data();
  if (!trellis_.posteriors) trellis_.posteriors = posteriors_.get(slots_, stride).data();
  gains_.resize(n_pieces());
  for (Index s = 0; s < n_pieces(); ++s) {
    const std::span last(row(trellis_.backward, s, strands_[s].length - 1), stride);
    place(pieces_[s], Direction::back, semiring, last.data());
    const double* forward = row(trellis_.forward, s, strands_[s].length - 1);
    double log_total = 0;
    if (semiring == Semiring::scaled) {
      const double total = std::transform_reduce(last.begin(), last.end(), forward, 0.0);
      scale(last, 1 / std::max(total, 0.5 / kernels::kGreatestSafeBackward));
      log_total = total * kernels::kGreatestSafeBackward > 1 ? std::log(total) : NAN;
    } else if (log_total = log_inner(semiring, forward, last.data(), stride);
               log_total > kLogZero) {
      for (double& value : last) value -= log_total;
    }
    gains_[s] = strands_[s].log_scale + log_total;
  }
  kernels::backward(semiring, chain_.arcs(semiring, Direction::back), trellis_);
  for (Index s = 0; s < n_pieces(); ++s) {
    settled_[s] = semiring == Semiring::log ||
                  (strands_[s].extreme <= kernels::kGreatestSafeBackward && !std::isnan(gains_[s]));
  }
}

bool Lattice::hand_over(Index s, Semiring semiring, Pass pass, bool filtering, Visit visit) {
  const Piece& piece = pieces_[s];
  const Index k = chain_.states();
  const bool scaled = semiring == Semiring::scaled;
  if (scaled && strands_[s].extreme < kernels::kLeastSafePrediction) return false;
  const Index steps = strands_[s].length - 1;
  const double* last = row(trellis_.forward, s, filtering ? steps : steps % 2);
  Passed passed{piece};
  if (pass == Pass::back || !piece.closes) {
    std::copy_n(last, k, message_.begin());
    if (scaled) kernels::take_logs(message_);
    passed.gain = std::ranges::max(message_);
    for (double& value : message_) value -= passed.gain > kLogZero ? passed.gain : 0;
    passed.message = message_;
  } else if (filtering) {
    std::ranges::fill(message_, scaled ? 1 : 0);
    passed.gain = log_inner(semiring, last, message_.data(), k);
  } else {
    passed.gain = log_inner(semiring, last, chain_.end(semiring), k);
  }
  if (scaled && passed.gain < kLogLeastSafe) return false;
  passed.gain += strands_[s].log_scale;
  if (filtering) {
    const MatrixSpan<double> rows(row(trellis_.forward, s, 0), piece.own_rows().size(),
                                  chain_.stride());
    kernels::normalize_rows(rows, !scaled);
    passed.probabilities = rows;
  }
  visit(passed);
  return true;
}

void Lattice::propagate(std::span<const Piece> pieces, Semiring semiring, Direction direction,
                        const std::optional<Words>& words, Visit visit) {
  const Pass pass = direction == Direction::ahead ? Pass::ahead : Pass::back;
  if (semiring == Semiring::scaled && logs_are_cheaper()) semiring = Semiring::log;
  until_exact(pieces, semiring, [&](Semiring current) {
    if (!words || current == Semiring::log || !run_words(*words, current, pass)) {
      load(current, pass);
      run_forward(current, pass, false);
    }
    for (Index s = 0; s < n_pieces(); ++s) settled_[s] = hand_over(s, current, pass, false, visit);
    if (current != Semiring::scaled || std::ranges::count(settled_, 0) == 0 ||
        !std::ranges::all_of(pieces_, &Piece::whole)) {
      return;
    }
    // A prediction was tiny, which seldom matters. The backward pass can tell, and far more
    // cheaply than logarithms.
    const std::vector<char> visited = settled_;
    run_forward(current, Pass::both, true);
    run_backward(current);
    for (Index s = 0; s < n_pieces(); ++s) {
      if (settled_[s] && !visited[s]) visit({pieces_[s], gains_[s]});
      settled_[s] |= visited[s];
    }
  });
}

void Lattice::filter(std::span<const Piece> pieces, Visit visit) {
  until_exact(pieces, logs_are_cheaper() ? Semiring::log : Semiring::scaled, [&](Semiring current) {
    load(current, Pass::ahead);
    run_forward(current, Pass::ahead, true);
    for (Index s = 0; s < n_pieces(); ++s) {
      settled_[s] = hand_over(s, current, Pass::ahead, true, visit);
    }
  });
}

void Lattice::smooth(std::span<const Piece> pieces, Tally* tally, Visit visit) {
  until_exact(pieces, Semiring::scaled, [&](Semiring current) {
    load(current, Pass::both);
    run_forward(current, Pass::both, true);
    run_backward(current);
    for (Index s = 0; s < n_pieces(); ++s) {
      const MatrixView<double> rows(row(trellis_.posteriors, s, 0), pieces_[s].own_rows().size(),
                                    chain_.stride());
      if (settled_[s]) visit({.piece = pieces_[s], .gain = gains_[s], .probabilities = rows});
    }
    if (tally != nullptr) count(current, *tally);
  });
}

void Lattice::count(Semiring semiring, Tally& tally) {
  const std::span starts(tally.starts.use(chain_.states()), chain_.states());
  runs_.clear();
  for (Index s = 0; s < n_pieces(); ++s) {
    const auto rows_in = [&](double* table) {
      return std::span(row(table, s, 0), row(table, s, strands_[s].length));
    };
    // No transition leads into a strand's first row.
    std::fill_n(row(trellis_.backward, s, 0), chain_.stride(), zero_of(semiring));
    if (!settled_[s] || gains_[s] == kLogZero) {
      std::ranges::fill(rows_in(trellis_.backward), zero_of(semiring));
      continue;
    }
    if (const double weight = weight_of(data_, pieces_[s].sequence); weight != 1) {
      scale(rows_in(trellis_.posteriors), weight);
      multiply(rows_in(trellis_.forward), weight, semiring);
    }
    if (pieces_[s].opens) add(starts, rows_in(trellis_.posteriors).first(chain_.states()));
    runs_.push_back({pieces_[s].own_rows(), strands_[s].first});
  }
  if (runs_.empty()) return;
  reader_->accumulate(runs_, trellis_.posteriors);
  double* sums = tally.arcs[semiring == Semiring::log].use(chain_.count_slots(semiring));
  kernels::count_arcs(semiring, chain_.arcs(semiring, Direction::ahead), trellis_, slots_, sums);
}

void Lattice::trace_sparse(const kernels::Strand& strand, Label* path) const {
  const IncomingArcs& incoming = chain_.incoming();
  const std::span<const double> logs = chain_.log_probabilities();
  path[strand.first + strand.length - 1] = strand.state;
  for (Index r = strand.first + strand.length - 1; r > strand.first; --r) {
    const double* scores = trellis_.forward + (r - 1) * chain_.stride();
    Best best;
    for (Index at = incoming.first[path[r]]; at < incoming.first[path[r] + 1]; ++at) {
      const double score = scores[incoming.sources[at]] + logs[incoming.arcs[at]];
      if (score >= best.score) best = {incoming.sources[at], score};
    }
    path[r - 1] = best.state;
  }
}

void Lattice::decode(std::span<const Piece> pieces, FunctionRef<Label(const Piece&)> last_state,
                     Visit visit) {
  until_exact(pieces, Semiring::max, [&](Semiring max) {
    load(max, Pass::both);
    const bool small = chain_.stride() == kernels::chain_lanes();
    if (small) trellis_.choices = choices_.get(slots_, chain_.stride()).data();
    run_forward(max, Pass::both, !small);
    gains_.resize(n_pieces());
    std::ranges::fill(message_, 0);
    for (Index s = 0; s < n_pieces(); ++s) {
      const bool closes = pieces_[s].closes;
      const Index steps = strands_[s].length - 1;
      const Best best = best_sum(row(trellis_.forward, s, small ? steps % 2 : steps),
                                 closes ? chain_.end(max) : message_.data(), chain_.states());
      const Label given = closes ? -1 : last_state(pieces_[s]);
      strands_[s].state = given < 0 ? best.state : given;
      gains_[s] = strands_[s].log_scale + best.score;
    }
    Label* path = path_.get(1, slots_).data();
    if (chain_.dense()) {
      kernels::trace_back(chain_.incoming_table(), trellis_, path);
    } else {
      for (const kernels::Strand& strand : strands_) trace_sparse(strand, path);
    }
    for (Index s = 0; s < n_pieces(); ++s) {
      const std::span<const Label> own(path + strands_[s].first, pieces_[s].own_rows().size());
      visit({.piece = pieces_[s], .gain = gains_[s], .path = own});
    }
  });
}

std::pair<MatrixView<double>, double> Lattice::best_scores(const Piece& piece) {
  pieces_ = {piece};
  load(Semiring::max, Pass::both);
  run_forward(Semiring::max, Pass::both, true);
  return {{trellis_.forward, slots_, chain_.stride()}, strands_[0].log_scale};
}

}  // namespace covey::hmm

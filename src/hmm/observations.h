// Checking and reading the rows of `Sequences`.
#pragma once

#include "core/buffer.h"
#include "core/executor.h"
#include "covey/hmm.h"

namespace covey::hmm {

/// The lengths, the weights and the known states. `states` is the model's number of them.
void check_layout(const Sequences& data, Index states);

/// Names the first value that the emission cannot take.
void check_observations(const HmmEmission& emission, const Sequences& data,
                        const Executor& executor);

/// What a call checks before it starts. Gaussian rows and symbols are left to the recursions, which
/// read them anyway and call `check_observations` if they meet a bad one.
void check_call(const HmmEmission& emission, const Sequences& data, const Executor& executor);

/// The emission and every observation, for a call that runs no recursion.
void check_in_full(const HmmEmission& emission, const Sequences& data, const Executor& executor);

/// The total that all rows of counts share, or 0. It must be `expected`, unless that is 0.
Index common_total(const Sequences& data, Index expected, const Executor& executor);

/// Whether the recursions look each row up in the table of a single column of symbols.
bool reads_symbols(const HmmEmission& emission, const Sequences& data);

/// Copies rows as doubles, with NaN for missing values.
void copy_rows(const Sequences& data, Range rows, double* to);

/// Checks and copies the symbols of a single column. A missing one gets the number after the last.
void read_symbols(const HmmEmission& emission, const Sequences& data, Range rows,
                  std::int32_t* symbols);

/// Sequences that will be read several times. Long ones of few symbols are copied as bytes.
class Compacted {
 public:
  /// `data` must have passed `check_call`.
  Compacted(const HmmEmission& emission, const Sequences& data, const Executor& executor);

  const Sequences& sequences() const { return sequences_; }

 private:
  Sequences sequences_;
  Buffer<std::uint8_t> bytes_;
};

/// The rows of one sequence.
Range rows_of(const Sequences& data, Index sequence);

inline double weight_of(const Sequences& data, Index sequence) {
  return data.weights.empty() ? 1 : data.weights[sequence];
}

/// Calls `body(sequence, rows)` for each sequence.
template <class Body>
void for_each_sequence(const Sequences& data, const Body& body) {
  Range rows;
  for (Index sequence = 0; sequence < data.count(); ++sequence) {
    rows = {rows.end, rows.end + (data.lengths.empty() ? data.rows() : data.lengths[sequence])};
    body(sequence, rows);
  }
}

/// The sum of weight x value over the sequences that have a weight.
double weighted_sum(const Sequences& data, std::span<const double> values);

}  // namespace covey::hmm

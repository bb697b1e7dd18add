// Between the observations and the recursions: emission rows in, posteriors out.
#pragma once

#include <memory>
#include <span>

#include "core/executor.h"
#include "covey/hmm.h"
#include "hmm/prepared_chain.h"

namespace covey::hmm {

/// Consecutive observations, and the first of their rows in the recursions' tables.
struct Run {
  Range rows;
  Index slot = 0;
  double log_scale = 0;  ///< `read` sets it to what it has taken out of the densities
};

struct EmissionTable {
  const double* values = nullptr;
  std::int32_t neutral_row = 0;  ///< as for a missing observation
  /// `values`, if its row r is slot r's alone, and may be overwritten once it has been used.
  double* reusable = nullptr;
};

/// Sums that kernels add to. They are aligned, and empty until first used.
class Sums {
 public:
  /// Zeros, the first time.
  double* use(Index size) {
    if (values_.size() == 0) values_ = Buffer<double>(size, 0);
    return values_.data();
  }
  std::span<const double> values() const { return values_; }
  Sums& operator+=(const Sums& other);

 private:
  Buffer<double> values_;
};

/// What readers gather. Symbols are counted in a layout of their own, and turned once at the end.
struct EmissionTally {
  EmissionStatistics statistics{};
  Sums by_symbol{};

  EmissionTally& operator+=(const EmissionTally& other);
};

/// One for each thread. Tables have rows of `stride_for(states)` values.
class Reader {
 public:
  virtual ~Reader() = default;

  /// Sets emission_rows[slot] for each observation of the runs, whose slots rise and are below
  /// `slots`. The table is valid until the next call.
  virtual EmissionTable read(std::span<Run> runs, Index slots, Semiring semiring,
                             std::int32_t* emission_rows) = 0;
  /// Adds each observation with the weights in its slot's row of `posteriors`.
  virtual void accumulate(std::span<const Run> runs, const double* posteriors) = 0;
  /// What was accumulated; the reader starts afresh.
  virtual EmissionTally take_tally() = 0;
};

/// Immutable, and shared by the threads. The emission must outlive it.
class PreparedEmission {
 public:
  virtual ~PreparedEmission() = default;

  /// `data` must have passed `check_call`, and outlive the reader.
  virtual std::unique_ptr<Reader> reader(const Sequences& data) const = 0;
  virtual EmissionStatistics finish(EmissionTally tally) const = 0;
  /// Whether an emission of 0 in the scaled semiring is exact, and `safe_factors` holds.
  virtual bool has_exact_zeros() const { return false; }
};

/// Looks symbols up in the model's table.
std::unique_ptr<PreparedEmission> prepare_symbols(const HmmEmission& emission);
/// Computes each row's densities.
std::unique_ptr<PreparedEmission> prepare_densities(const HmmEmission& emission,
                                                    const Executor& executor);
/// The one of these two that suits the data.
std::unique_ptr<PreparedEmission> prepare_emission(const HmmEmission& emission,
                                                   const Sequences& data, const Executor& executor);

}  // namespace covey::hmm

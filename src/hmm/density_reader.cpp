#include <numeric>

#include "emissions/arrays.h"
#include "emissions/gaussian_mixture.h"
#include "emissions/multinomial.h"
#include "hmm/observations.h"
#include "hmm/reader.h"
#include "kernels/chain_tables.h"

namespace covey::hmm {
namespace {

/// The observations are the log-densities.
struct PreparedTable {
  struct Worker final : EmissionWorker<double> {
    explicit Worker(const PreparedTable& /*prepared*/) {}

    void log_densities(const DenseView& rows, MatrixSpan<double> table) override {
      for_each_block(rows, converted, [&](MatrixView<double> block, Index first) {
        kernels::transpose(block.data(), block.cols(), block.rows(), block.cols(),
                           table.data() + first, table.cols());
      });
    }
    void accumulate(const DenseView& /*rows*/, MatrixView<double> /*weights*/) override {}
    static std::monostate take_statistics() { return {}; }

    Scratch<double> converted;
  };
};

PreparedTable prepare(const TabulatedEmission& /*model*/, const Executor& /*executor*/) {
  return {};
}

/// Runs an emission's worker over blocks that may gather several short runs.
class DensityReader : public Reader {
 public:
  DensityReader(const Sequences& data, Index states)
      : data_(data),
        states_(states),
        stride_(stride_for(states)),
        // A table of many states should still fit the cache.
        block_rows_(std::min(states > 128 ? 64 : kBlockRows, table_width(data.rows()))) {}

  EmissionTable read(std::span<Run> runs, Index slots, Semiring semiring,
                     std::int32_t* emission_rows) override {
    const MatrixSpan<double> by_step = by_step_.get(slots + 1, stride_);
    const bool scaled = semiring == Semiring::scaled;
    const MatrixSpan<double> table = by_state();
    const MatrixSpan<double> real(table.data(), states_, table.cols());
    std::fill(table.row(states_), table.row(stride_), 0.0);
    double peaks[kBlockRows];
    for_each_block(runs, [&](const DenseView& rows) {
      worker().log_densities(rows, real);
      if (!data_.states.empty()) rule_out_other_states(real);
      kernels::take_out_peaks(real, rows.rows(), scaled, peaks);
      for (const Part& part : parts_) {
        kernels::transpose(table.data() + part.column, table.cols(), stride_, part.rows.size(),
                           by_step.row(part.slot), stride_);
        runs[part.run].log_scale +=
            std::reduce(peaks + part.column, peaks + part.column + part.rows.size());
      }
    });
    std::iota(emission_rows, emission_rows + slots, 0);
    std::fill_n(by_step.row(slots), stride_, 0.0);
    std::fill_n(by_step.row(slots), states_, scaled ? 1.0 : 0.0);
    return {by_step.data(), static_cast<std::int32_t>(slots), by_step.data()};
  }

  void accumulate(std::span<const Run> runs, const double* posteriors) override {
    const MatrixSpan<double> table = by_state();
    for_each_block(runs, [&](const DenseView& rows) {
      for (const Part& part : parts_) {
        kernels::transpose(posteriors + part.slot * stride_, stride_, part.rows.size(), states_,
                           table.data() + part.column, table.cols());
      }
      for (Index j = 0; j < states_; ++j) {
        std::fill(table.row(j) + rows.rows(), table.row(j) + table_width(rows.rows()), 0.0);
      }
      worker().accumulate(rows, table.slice(0, states_));
    });
  }

  /// Writes the rows' log-densities, as they are, to their places in a rows x states table.
  void write_log_densities(Range range, MatrixSpan<double> to) {
    const MatrixSpan<double> table(by_state().data(), states_, by_state().cols());
    const Run run{range, range.begin};
    for_each_block({&run, 1}, [&](const DenseView& rows) {
      worker().log_densities(rows, table);
      kernels::transpose(table.data(), table.cols(), states_, rows.rows(), to.row(parts_[0].slot),
                         states_);
    });
  }

 private:
  /// The rows of a block that come from one run.
  struct Part {
    Index run = 0;
    Range rows;
    Index slot = 0;
    Index column = 0;
  };

  virtual EmissionWorker<double>& worker() = 0;

  MatrixSpan<double> by_state() { return by_state_.get(stride_, block_rows_ + 16); }

  /// Calls `body(rows)` for each block, with `parts_` set.
  void for_each_block(std::span<const Run> runs, FunctionRef<void(const DenseView&)> body) {
    Index filled = 0;
    parts_.clear();
    for (Index r = 0; r < std::ssize(runs); ++r) {
      for (Range left = runs[r].rows; left.size() > 0;) {
        const Range rows{left.begin, std::min(left.end, left.begin + block_rows_ - filled)};
        parts_.push_back({r, rows, runs[r].slot + rows.begin - runs[r].rows.begin, filled});
        filled += rows.size();
        left.begin = rows.end;
        if (filled < block_rows_) continue;
        body(gather(std::exchange(filled, 0)));
        parts_.clear();
      }
    }
    if (filled > 0) body(gather(filled));
  }

  DenseView gather(Index count) {
    const auto gap = std::ranges::adjacent_find(
        parts_, [](const Part& a, const Part& b) { return a.rows.end != b.rows.begin; });
    return data_.observations.visit([&]<class T>(MatrixView<T> all) -> DenseView {
      if constexpr (std::is_floating_point_v<T>) {
        if (gap == parts_.end() && !data_.missing_value) {
          return all.slice(parts_.front().rows.begin, parts_.back().rows.end);
        }
      }
      const MatrixSpan<double> copy = rows_.get(block_rows_, all.cols());
      for (const Part& part : parts_) copy_rows(data_, part.rows, copy.row(part.column));
      return copy.slice(0, count);
    });
  }

  void rule_out_other_states(MatrixSpan<double> table) const {
    for (const Part& part : parts_) {
      const Label* known = &data_.states[part.rows.begin];
      for (Label j = 0; j < states_; ++j) {
        double* densities = table.row(j) + part.column;
        for (Index i = 0; i < part.rows.size(); ++i) {
          densities[i] = known[i] < 0 || known[i] == j ? densities[i] : kLogZero;
        }
      }
    }
  }

  const Sequences& data_;
  Index states_;
  Index stride_;
  Index block_rows_;
  std::vector<Part> parts_;
  Scratch<double> rows_, by_state_, by_step_;
};

template <class Prepared>
class PreparedDensities final : public PreparedEmission {
 public:
  PreparedDensities(const HmmEmission& emission, Prepared prepared)
      : emission_(emission), prepared_(std::move(prepared)) {}

  std::unique_ptr<Reader> reader(const Sequences& data) const override {
    return std::make_unique<OwnReader>(data, n_states(emission_), prepared_);
  }

  EmissionStatistics finish(EmissionTally tally) const override {
    return std::move(tally.statistics);
  }

 private:
  class OwnReader final : public DensityReader {
   public:
    OwnReader(const Sequences& data, Index states, const Prepared& prepared)
        : DensityReader(data, states), worker_(prepared) {}

    EmissionTally take_tally() override { return {worker_.take_statistics()}; }

   private:
    EmissionWorker<double>& worker() override { return worker_; }

    typename Prepared::Worker worker_;
  };

  const HmmEmission& emission_;
  Prepared prepared_;
};

}  // namespace

Sums& Sums::operator+=(const Sums& other) {
  const Index size = other.values_.size();
  if (size > 0) add(std::span(use(size), size), other.values());
  return *this;
}

EmissionTally& EmissionTally::operator+=(const EmissionTally& other) {
  statistics += other.statistics;
  by_symbol += other.by_symbol;
  return *this;
}

std::unique_ptr<PreparedEmission> prepare_densities(const HmmEmission& emission,
                                                    const Executor& executor) {
  return std::visit(
      [&](const auto& model) -> std::unique_ptr<PreparedEmission> {
        auto prepared = prepare(model, executor);
        return std::make_unique<PreparedDensities<decltype(prepared)>>(emission,
                                                                       std::move(prepared));
      },
      emission);
}

std::unique_ptr<PreparedEmission> prepare_emission(const HmmEmission& emission,
                                                   const Sequences& data,
                                                   const Executor& executor) {
  return reads_symbols(emission, data) ? prepare_symbols(emission)
                                       : prepare_densities(emission, executor);
}

}  // namespace covey::hmm

covey::Matrix<double> covey::log_densities(const HmmEmission& emission, const Sequences& data,
                                           const Execution& execution) {
  constexpr Index kTaskRows = 4096;
  const Executor executor(execution);
  hmm::check_in_full(emission, data, executor);
  const auto prepared = hmm::prepare_densities(emission, executor);
  Matrix<double> table(data.rows(), n_states(emission));
  executor.for_blocks(data.rows(), kTaskRows, [&](Range rows) {
    static_cast<hmm::DensityReader&>(*prepared->reader(data))
        .write_log_densities(rows, table.span());
  });
  return table;
}

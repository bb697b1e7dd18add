#include "emissions/arrays.h"
#include "emissions/worker.h"
#include "hmm/observations.h"
#include "hmm/reader.h"
#include "kernels/chain_tables.h"

namespace covey::hmm {
namespace {

class PreparedSymbols final : public PreparedEmission {
 public:
  explicit PreparedSymbols(const HmmEmission& emission)
      : emission_(emission),
        probabilities_(std::get<CategoricalEmission>(emission).probabilities[0]),
        stride_(stride_for(probabilities_.rows())) {}

  std::unique_ptr<Reader> reader(const Sequences& data) const override;

  EmissionStatistics finish(EmissionTally tally) const override {
    EmissionStatistics statistics = empty_statistics(emission_);
    const std::span<const double> sums = tally.by_symbol.values();
    if (sums.empty()) return statistics;
    auto& [weights, counts] = std::get<CategoricalStatistics>(statistics);
    kernels::transpose(sums.data(), stride_, n_symbols(), probabilities_.rows(), counts[0].data(),
                       n_symbols());
    for (Index symbol = 0; symbol <= n_symbols(); ++symbol) {
      add(weights, sums.subspan(symbol * stride_, weights.size()));
    }
    return statistics;
  }

  bool has_exact_zeros() const override {
    return exact_zeros_.get([&] { return safe_factors(probabilities_.values()); });
  }

  const HmmEmission& emission() const { return emission_; }
  Index stride() const { return stride_; }
  std::int32_t n_symbols() const { return static_cast<std::int32_t>(probabilities_.cols()); }

  /// A row for each symbol, and a last one for a missing observation.
  const double* table(Semiring semiring) const {
    const auto make = [&] {
      Buffer<double> rows((n_symbols() + 1) * stride_);
      kernels::transpose(probabilities_.data(), n_symbols(), probabilities_.rows(), n_symbols(),
                         rows.data(), stride_);
      finish_rows({rows.data(), n_symbols() + 1, stride_}, semiring);
      return rows;
    };
    return tables_[semiring != Semiring::scaled].get(make).data();
  }

  /// The same for some symbols only, which may repeat.
  void select(std::span<const std::int32_t> symbols, Semiring semiring,
              MatrixSpan<double> rows) const {
    for (Index j = 0; j < probabilities_.rows(); ++j) {
      for (Index i = 0; i < std::ssize(symbols); ++i) {
        rows(i, j) = symbols[i] < n_symbols() ? probabilities_(j, symbols[i]) : 1;
      }
    }
    finish_rows(rows, semiring);
  }

 private:
  void finish_rows(MatrixSpan<double> rows, Semiring semiring) const {
    const Index k = probabilities_.rows();
    const bool scaled = semiring == Semiring::scaled;
    std::fill_n(rows.row(rows.rows() - 1), k, 1.0);
    for (Index i = 0; k < stride_ && i < rows.rows(); ++i) {
      std::fill(rows.row(i) + k, rows.row(i + 1), scaled ? 0.0 : 1.0);
    }
    if (!scaled) kernels::take_logs({rows.data(), rows.row(rows.rows())});
  }

  const HmmEmission& emission_;
  const Matrix<double>& probabilities_;
  Index stride_;
  Lazy<Buffer<double>> tables_[2];
  Lazy<bool> exact_zeros_;
};

class SymbolReader final : public Reader {
 public:
  SymbolReader(const PreparedSymbols& prepared, const Sequences& data)
      : prepared_(prepared), data_(data) {}

  EmissionTable read(std::span<Run> runs, Index slots, Semiring semiring,
                     std::int32_t* emission_rows) override {
    const bool few = 4 * data_.rows() < prepared_.n_symbols();
    if (few) std::fill_n(emission_rows, slots, prepared_.n_symbols());
    for (const Run& run : runs)
      read_symbols(prepared_.emission(), data_, run.rows, emission_rows + run.slot);
    if (!few) return {prepared_.table(semiring), prepared_.n_symbols()};
    // A short call on a large vocabulary does not pay for turning the whole table.
    const MatrixSpan<double> rows = selection_.get(slots + 1, prepared_.stride());
    prepared_.select({emission_rows, emission_rows + slots}, semiring, rows);
    for (std::int32_t slot = 0; slot < slots; ++slot) emission_rows[slot] = slot;
    return {rows.data(), static_cast<std::int32_t>(slots)};
  }

  void accumulate(std::span<const Run> runs, const double* posteriors) override {
    const Index stride = prepared_.stride();
    double* counts = counts_.use((prepared_.n_symbols() + 1) * stride);
    for (const Run& run : runs) {
      std::int32_t* symbols = symbols_.get(1, run.rows.size()).data();
      read_symbols(prepared_.emission(), data_, run.rows, symbols);
      kernels::add_rows({posteriors + run.slot * stride, run.rows.size(), stride}, symbols, counts);
    }
  }

  EmissionTally take_tally() override { return {.by_symbol = std::exchange(counts_, {})}; }

 private:
  const PreparedSymbols& prepared_;
  const Sequences& data_;
  Scratch<double> selection_;
  Scratch<std::int32_t> symbols_;
  Sums counts_;
};

std::unique_ptr<Reader> PreparedSymbols::reader(const Sequences& data) const {
  return std::make_unique<SymbolReader>(*this, data);
}

}  // namespace

std::unique_ptr<PreparedEmission> prepare_symbols(const HmmEmission& emission) {
  return std::make_unique<PreparedSymbols>(emission);
}

}  // namespace covey::hmm

#include "parts/session.h"

namespace covey {
namespace parts {

Session::Session(Parts& data, bool sequences, std::uint64_t seed, const PartsOptions& options,
                 const Execution& execution)
    : data_(data), seed_(seed), options_(options), executor_(execution) {
  require<ParameterError>(options.sample_rows.value_or(1) >= 1,
                          "sample_rows is {}; expected at least 1",
                          options.sample_rows.value_or(1));
  nested_ = {execution.n_threads, [this](const Progress& /*progress*/) {
               try {
                 executor_.poll();
                 return true;
               } catch (const Interrupted&) {
                 return false;  // which stops the inner call's other threads too
               }
             }};
  executor_.report({"sampling"});
  count_ = run(Count{sequences});
}

Index Session::rows_for_clusters(Index k) const {
  return std::max(64 * k, std::min(kPartValues / count_.cols, std::max<Index>(1 << 16, 512 * k)));
}

double Session::chance_for(Index rows) const {
  return static_cast<double>(rows) / static_cast<double>(count_.counted_rows);
}

Sample Session::draw_evenly(Index rows) const {
  return run(DrawEvenly{Random(seed_, 1).bits(), count_.cols, chance_for(rows)});
}

Sample Session::draw_by_misfit(Index rows, const Guide& guide) const {
  auto [rates, misfit] = run(Weigh{guide});
  const double third = static_cast<double>(rows) / 3;
  const auto n_groups = static_cast<double>(std::ssize(rates) - std::ranges::count(rates, 0));
  for (double& rate : rates) rate = rate > 0 ? third / n_groups / rate : 0;
  return run(DrawByMisfit{Random(seed_, 2).bits(), guide, chance_for(rows) / 3, std::move(rates),
                          misfit > 0 ? third / misfit : 0});
}

Sample Session::draw_sequences(Index rows, bool may_cut) const {
  constexpr Index kWindows = 256, kShortestWindow = 256;
  may_cut &= !is_all(rows);
  DrawSequences task{{Random(seed_, 1).bits(), count_.cols, chance_for(rows)},
                     may_cut,
                     may_cut ? std::max(rows / kWindows, kShortestWindow) : rows};
  // Of a few long sequences, too few may be drawn.
  for (;; task.draw.chance *= 4) {
    Sample sample = run(task);
    if (task.draw.chance >= 1 || 4 * sample.rows().rows() >= rows) return sample;
  }
}

std::optional<std::string> Session::open_checkpoint(const std::string& options,
                                                    const Sample& sample) {
  const bool wanted = !options_.checkpoint.empty();
  return checkpoint_
      .emplace(options_.checkpoint, options + to_bytes(options_.sample_rows),
               wanted ? to_bytes(count_) + to_bytes(sample) : "")
      .load();
}

HmmEmission any_symbols_below(std::span<const Index> n_symbols) {
  CategoricalEmission emission;
  for (const Index count : n_symbols) emission.probabilities.emplace_back(0, count);
  return emission;
}

}  // namespace parts

Matrix<double> sample_rows(Parts& data, Index rows, std::uint64_t seed,
                           const Execution& execution) {
  const parts::Session session(data, false, seed, {.sample_rows = rows}, execution);
  return Matrix<double>(session.draw_evenly(rows).rows());
}

}  // namespace covey

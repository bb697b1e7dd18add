#include <charconv>

#include "core/executor.h"
#include "core/memory.h"
#include "core/require.h"
#include "covey/parts.h"

namespace covey {
namespace {

/// Adds `offset` to each number that follows `noun`.
std::string renumbered(std::string text, std::string_view noun, Index offset) {
  for (std::size_t at = 0; (at = text.find(noun, at)) != std::string::npos;) {
    at += noun.size();
    Index number = 0;
    const auto [end, error] = std::from_chars(&text[at], text.data() + text.size(), number);
    if (error == std::errc()) text.replace(at, end - &text[at], std::to_string(number + offset));
  }
  return text;
}

template <class T>
std::span<const T> slice(std::span<const T> all, Index first, Index count) {
  return all.empty() ? all : all.subspan(first, count);
}

}  // namespace

std::string PartPlace::locate(std::string_view message) const {
  std::string text = renumbered(std::string(message), "row ", first_row);
  text = renumbered(std::move(text), "sequence ", first_sequence);
  return source.empty() ? text : source + ": " + text;
}

std::vector<PartPlace> cut_into_parts(Index rows, Index cols, std::span<const Index> lengths,
                                      Index part_values) {
  // A task also takes some tens of bytes for each row, however narrow.
  constexpr Index kLeastCols = 8;
  require<ParameterError>(part_values >= 1, "part_values is {}; expected at least 1", part_values);
  const Index most = std::max<Index>(1, part_values / std::max(cols, kLeastCols));
  std::vector<PartPlace> places;
  for (Index first = 0; lengths.empty() && first < rows; first += most) {
    places.push_back({.first_row = first, .rows = std::min(most, rows - first)});
  }
  Index first = 0;
  for (Index s = 0; s < std::ssize(lengths); first += lengths[s++]) {
    require<DataError>(lengths[s] > 0, "lengths is {} for sequence {}; expected 1 or more",
                       lengths[s], s);
    require<DataError>(lengths[s] <= rows - first, "lengths sums to more than the data's {} rows",
                       rows);
    if (places.empty() || places.back().rows + lengths[s] > most) {
      places.push_back({.first_row = first, .first_sequence = s});
    }
    places.back().rows += lengths[s];
    ++places.back().sequences;
  }
  require<DataError>(lengths.empty() || first == rows,
                     "lengths sums to {}, but the data has {} rows", first, rows);
  return places;
}

bool exceeds_memory(double bytes) {
  // A fit keeps up to a copy of the data. Asking would take longer than a small one.
  return bytes > 0x1p24 && 2 * bytes > available_bytes();
}

void LocalParts::for_each(const std::function<void(const Part&)>& visit,
                          const Execution& execution) const {
  const Executor executor(execution);
  const Index count = std::ssize(places());
  for (Index number = 0; number < count; ++number) {
    executor.report({"reading", number, count});
    const LoadedPart part = read(number);
    try {
      visit(part);
    } catch (const DataError& error) {
      throw DataError(places()[number].locate(error.what()));
    }
  }
}

std::string LocalParts::run(const std::string& task, const Execution& execution) {
  // The sums that still wait for neighbours, at each height of the tree.
  std::vector<std::vector<std::string>> waiting(1);
  const auto add_up = [&](std::size_t height) {
    if (height + 1 == waiting.size()) waiting.emplace_back();
    waiting[height + 1].push_back(add_results(std::exchange(waiting[height], {})));
  };
  Index number = 0;
  const auto visit = [&](const Part& part) {
    waiting[0].push_back(run_task(task, part, number++, nullptr, execution));
    for (std::size_t h = 0; std::ssize(waiting[h]) == kResultsInSum; ++h) add_up(h);
  };
  for_each(visit, execution);
  for (std::size_t height = 0; height + 1 < waiting.size(); ++height) add_up(height);
  return add_results(waiting.back());
}

ArrayParts::ArrayParts(const Part& whole, Index part_values)
    : whole_(whole),
      places_(cut_into_parts(whole.rows(), whole.observations.cols(), whole.lengths, part_values)) {
  const Index weighed = whole.lengths.empty() ? whole.rows() : std::ssize(whole.lengths);
  require<DataError>(whole.weights.empty() || std::ssize(whole.weights) == weighed,
                     "there are {} weights; expected {}", whole.weights.size(), weighed);
  require<DataError>(whole.states.empty() || std::ssize(whole.states) == whole.rows(),
                     "there are {} known states; expected {}", whole.states.size(), whole.rows());
}

LoadedPart ArrayParts::read(Index number) const {
  const PartPlace& at = places_.at(number);
  const Observations rows = whole_.observations.visit(
      [&](auto all) { return Observations(all.slice(at.first_row, at.first_row + at.rows)); });
  return {{rows, slice(whole_.lengths, at.first_sequence, at.sequences),
           whole_.lengths.empty() ? slice(whole_.weights, at.first_row, at.rows)
                                  : slice(whole_.weights, at.first_sequence, at.sequences),
           slice(whole_.states, at.first_row, at.rows), whole_.missing_value}};
}

}  // namespace covey

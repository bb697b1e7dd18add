#include "covey/file_parts.h"

#include "hmm/observations.h"
#include "parts/stored_rows.h"

namespace covey {

struct FileParts::State : parts::StoredRows {
  Index part_values;
  std::vector<PartPlace> places{};
  std::vector<std::size_t> segment_of{};  ///< each part
  std::vector<Index> first_rows{0};       ///< of each segment, and then the count of all rows
};

FileParts::FileParts(const std::vector<std::string>& paths, const FileOptions& options,
                     const Execution& execution)
    : state_(new State{parts::store_rows(paths, options, execution), options.part_values}) {
  for (std::size_t s = 0; s < state_->segments.size(); ++s) {
    const parts::Segment& segment = state_->segments[s];
    for (PartPlace place :
         cut_into_parts(segment.rows, segment.shape.cols(), segment.lengths, options.part_values)) {
      place.source = segment.name;
      state_->places.push_back(std::move(place));
      state_->segment_of.push_back(s);
    }
    state_->first_rows.push_back(state_->first_rows.back() + segment.rows);
  }
}

FileParts::FileParts(FileParts&&) noexcept = default;
FileParts::~FileParts() = default;

const std::vector<PartPlace>& FileParts::places() const { return state_->places; }
Index FileParts::rows() const { return state_->first_rows.back(); }
Index FileParts::dropped_rows() const { return state_->dropped_rows; }
const std::vector<std::string>& FileParts::columns() const { return state_->columns; }
bool FileParts::has_header() const { return state_->has_header; }
const std::vector<std::vector<std::string>>& FileParts::symbols() const { return state_->symbols; }
const std::vector<std::string>& FileParts::notes() const { return state_->notes; }

Index FileParts::sequences() const {
  Index count = 0;
  for (const parts::Segment& segment : state_->segments) count += std::ssize(segment.lengths);
  return count;
}

LoadedPart FileParts::read(Index number) const {
  const PartPlace& at = state_->places.at(number);
  const std::size_t s = state_->segment_of[number];
  const parts::Segment& segment = state_->segments[s];
  LoadedPart part = state_->map(segment, at);
  part.lengths = std::span(segment.lengths).subspan(at.first_sequence, at.sequences);
  if (state_->weights.size() == 0) return part;
  constexpr Index kSize = sizeof(double);
  const auto weights = std::make_shared<io::Mapping>(state_->weights.file(),
                                                     (state_->first_rows[s] + at.first_row) * kSize,
                                                     at.rows * kSize, io::kScratchName);
  part.weights = weights->as<double>();
  part.storage =
      std::make_shared<std::pair<decltype(part.storage), decltype(weights)>>(part.storage, weights);
  return part;
}

void FileParts::for_values(const std::function<void(MatrixSpan<double>)>& visit,
                           const Execution& execution) const {
  const Executor executor(execution);
  std::vector<double> copy;
  for (std::size_t s = 0; s < state_->segments.size(); ++s) {
    const parts::Segment& segment = state_->segments[s];
    const Index cols = segment.shape.cols();
    for (const PartPlace& at :
         cut_into_parts(segment.rows, cols, {}, state_->part_values / 4 + 1)) {
      executor.report({"reading", state_->first_rows[s] + at.first_row, rows()});
      copy.resize(at.rows * cols);
      hmm::copy_rows(state_->map(segment, at), {0, at.rows}, copy.data());
      visit({copy.data(), at.rows, cols});
    }
  }
}

void FileParts::transform(const std::function<void(MatrixSpan<double>)>& change,
                          const Execution& execution) {
  parts::Scratch changed;
  const auto store = [&](MatrixSpan<double> values) {
    change(values);
    changed.append<double>({values.data(), values.row(values.rows())});
  };
  for_values(store, execution);
  state_->values = std::move(changed);
  for (std::size_t s = 0; s < state_->segments.size(); ++s) {
    parts::Segment& segment = state_->segments[s];
    segment.in_scratch = true;
    segment.shape = MatrixView<double>(nullptr, 0, segment.shape.cols());
    segment.offset = state_->first_rows[s] * segment.row_bytes();
  }
}

}  // namespace covey

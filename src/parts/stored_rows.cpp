#include "parts/stored_rows.h"

#include <fcntl.h>

#include <cmath>
#include <filesystem>
#include <unordered_map>
#include <unordered_set>

#include "io/npy.h"
#include "io/table_source.h"
#include "io/text.h"

namespace covey::parts {
namespace {

constexpr std::size_t kMostNotes = 10;

template <class T>
Observations shape_of(Index cols) {
  return MatrixView<T>(nullptr, 0, cols);
}

/// The array as it lies in the file, if the fits can read it so.
std::optional<Segment> as_it_lies(InputFile& file) {
  if (!io::is_npy(file)) return {};
  const io::NpyHeader header = io::read_npy_header(file);
  const bool compressed = file.max_size() != Index(std::filesystem::file_size(file.name()));
  if (compressed || header.swapped || header.by_column || header.size % 8 != 0) return {};
  const std::pair<std::string_view, Observations (*)(Index)> types[] = {
      {"f8", shape_of<double>},       {"f4", shape_of<float>},
      {"i8", shape_of<std::int64_t>}, {"i4", shape_of<std::int32_t>},
      {"i2", shape_of<std::int16_t>}, {"u1", shape_of<std::uint8_t>}};
  for (const auto& [type, shape] : types) {
    if (header.type == type)
      return Segment{file.name(), false, header.size, shape(header.cols), header.rows};
  }
  return {};
}

class Loader {
 public:
  Loader(const FileOptions& options, const Execution& execution)
      : options_(options), execution_(execution), executor_(execution) {
    stored_.columns = options.columns;
  }

  void add_file(const std::string& path) {
    std::error_code ignored;
    require<DataError>(path != "-" && !std::filesystem::is_other(path, ignored),
                       "{} is a stream; data that is read in parts must be in files",
                       path == "-" ? "standard input" : path);
    InputFile file(path, options_.encoding);
    if (const std::optional<Segment> array = as_it_lies(file); array && can_stay(*array)) {
      add_array(*array);
      return;
    }
    TablePieces pieces(file, options_.table, 4 * options_.part_values, execution_);
    for (bool opens = true; std::optional<Table> table = pieces.next(); opens = false) {
      executor_.report({"reading", static_cast<Index>(1000 * file.share_read()), 1000});
      add_piece(*table, file.name(), opens);
    }
  }

  StoredRows take() && {
    std::erase_if(stored_.segments, [](const Segment& segment) { return segment.rows == 0; });
    return std::move(stored_);
  }

 private:
  bool can_stay(const Segment& array) const {
    if (options_.symbols || !(options_.weight_column + options_.sequence_column).empty()) {
      return false;
    }
    if (!stored_.columns.empty() && stored_.columns != unnamed_columns(array.shape.cols())) {
      return false;
    }
    return options_.missing == MissingValues::keep || !has_missing(array);
  }

  static std::vector<std::string> unnamed_columns(Index count) {
    std::vector<std::string> names(count);
    for (Index j = 0; j < count; ++j) names[j] = io::unnamed_column(j);
    return names;
  }

  bool has_missing(const Segment& array) const {
    std::atomic<bool> found = false;
    const auto scan = [&](auto rows) {
      executor_.for_blocks(rows.size(), 1 << 16, [&](Range range) {
        int count = 0;
        for (Index at = range.begin; at < range.end; ++at) count += std::isnan(rows.data()[at]);
        if (count > 0) found = true;
      });
    };
    for (const PartPlace& at : cut_into_parts(array.rows, array.shape.cols())) {
      if (found) break;
      executor_.report({"reading", at.first_row, array.rows});
      stored_.map(array, at).observations.visit(scan);
    }
    return found;
  }

  void add_array(Segment array) {
    if (options_.sequences) array.lengths = {array.rows};
    if (!first_width_) first_width_ = array.shape.cols();
    stored_.columns = unnamed_columns(array.shape.cols());
    stored_.segments.push_back(std::move(array));
  }

  /// The places in this table of the columns to use, which the first table settles.
  std::vector<Index> find_columns(const Table& table, const std::string& name) {
    const Index width = std::ssize(table.columns());
    if (!first_width_) {
      first_width_ = width;
      stored_.has_header = table.has_header();
      if (stored_.columns.empty()) choose_measurements(table, name);
      for (std::string& column : stored_.columns) column = table.columns()[table.find(column)].name;
      stored_.symbols.resize(options_.symbols ? stored_.columns.size() : 0);
      codes_.resize(stored_.symbols.size());
    }
    require<DataError>(table.has_header() || width == first_width_,
                       "{} has {} columns; the first file has {}", name, width, *first_width_);
    std::vector<Index> places;
    for (const std::string& column : stored_.columns) {
      const Index j = std::ssize(places);
      places.push_back(j < width && table.columns()[j].name == column ? j : table.find(column));
    }
    return places;
  }

  void choose_measurements(const Table& table, const std::string& name) {
    std::vector<Index> set_aside;
    for (const std::string& column : {options_.weight_column, options_.sequence_column}) {
      if (!column.empty()) set_aside.push_back(table.find(column));
    }
    for (Index j = 0; j < std::ssize(table.columns()); ++j) {
      const Column& column = table.columns()[j];
      const bool suits = column.type == ColumnType::number || table.columns().size() == 1;
      if (suits && std::ranges::count(set_aside, j) == 0) stored_.columns.push_back(column.name);
    }
    require<DataError>(!stored_.columns.empty(),
                       "{} has no column of measurements; name the columns to use", name);
  }

  void add_piece(Table& table, const std::string& name, bool opens) {
    const std::vector<Index> places = find_columns(table, name);
    for (const std::string& note :
         options_.columns.empty() ? table.notes() : table.notes_on(places)) {
      if (stored_.notes.size() < kMostNotes && std::ranges::count(stored_.notes, note) == 0)
        stored_.notes.push_back(note);
    }
    const std::vector<Index> starts =
        options_.sequences ? sequence_starts(table, opens) : std::vector<Index>();
    const bool goes_on = !opens || (options_.sequences && (starts.empty() || starts[0] > 0));
    TableNumbers numbers =
        options_.symbols ? encode(table, places) : table.numbers(places, options_.missing);
    numbers.view().visit([&]<class T>(MatrixView<T> rows) {
      if (!goes_on) {
        // Padding keeps doubles aligned after an odd number of floats.
        stored_.values.append<char>(std::string(stored_.values.size() % 8, '\0'));
        stored_.segments.push_back({name, true, stored_.values.size(), shape_of<T>(rows.cols())});
      }
      require<DataError>(stored_.segments.back().row_bytes() == rows.cols() * Index{sizeof(T)},
                         "{} continues a sequence in numbers of another type", name);
      stored_.values.append<T>({rows.data(), rows.row(rows.rows())});
      stored_.segments.back().rows += rows.rows();
    });
    stored_.dropped_rows += std::ssize(numbers.dropped_rows);
    if (!options_.weight_column.empty()) add_weights(table, numbers.dropped_rows);
    if (options_.sequences) add_lengths(starts, table.rows());
  }

  /// The rows of this piece that start a sequence.
  std::vector<Index> sequence_starts(Table& table, bool opens) {
    std::vector<Index> starts;
    if (options_.sequence_column.empty()) {
      if (options_.split_at_blank_lines) starts = table.rows_after_blank_lines();
      const bool at_start = std::exchange(ended_, std::erase(starts, table.rows()) > 0) || opens;
      if (at_start && (starts.empty() || starts[0] > 0)) starts.insert(starts.begin(), 0);
      return starts;
    }
    const Index column = table.find(options_.sequence_column);
    const Categories names = std::move(table.categories({&column, 1})[0]);
    for (Index row = 0; row < table.rows(); ++row) {
      const Label code = names.codes[row];
      if (code < 0) fail<DataError>("{}: the sequence is not named", table.locate(row));
      if (row > 0 ? code == names.codes[row - 1] : names.names[code] == last_sequence_) continue;
      last_sequence_ = names.names[code];
      if (!sequences_seen_.insert(std::hash<std::string>()(*last_sequence_)).second) {
        fail<DataError>(
            "{}: sequence {} has rows further up; data that is read in parts must have each "
            "sequence's rows together",
            table.locate(row), io::excerpt(*last_sequence_));
      }
      starts.push_back(row);
    }
    return starts;
  }

  void add_lengths(const std::vector<Index>& starts, Index rows) {
    std::vector<Index>& lengths = stored_.segments.back().lengths;
    Index done = 0;
    for (const Index start : starts) {
      if (start > done) lengths.back() += start - done;
      done = start;
      lengths.push_back(0);
    }
    lengths.back() += rows - done;
  }

  TableNumbers encode(Table& table, std::span<const Index> places) {
    const auto values = std::make_shared<Matrix<float>>(table.rows(), std::ssize(places));
    const std::vector<Categories> columns = table.categories(places, table.rows());
    for (Index c = 0; c < values->cols(); ++c) {
      std::vector<float> codes;
      for (const std::string& text : columns[c].names) {
        const auto [entry, is_new] = codes_[c].try_emplace(text, codes_[c].size());
        if (is_new) stored_.symbols[c].push_back(text);
        codes.push_back(entry->second);
      }
      require<DataError>(codes_[c].size() < 1 << 24, "column {} has more than 2^24 symbols",
                         io::excerpt(stored_.columns[c]));
      for (Index i = 0; i < table.rows(); ++i) {
        (*values)(i, c) = columns[c].codes[i] < 0 ? NAN : codes[columns[c].codes[i]];
      }
    }
    return {values->span(), {}, values};
  }

  void add_weights(Table& table, std::span<const Index> dropped) {
    const Index column = table.find(options_.weight_column);
    const TableNumbers all = table.numbers({&column, 1}, MissingValues::keep);
    std::vector<double> weights;
    for (Index row = 0; row < table.rows(); ++row) {
      if (std::ranges::binary_search(dropped, row)) continue;
      weights.push_back(all.view().visit([&](auto view) -> double { return view(row, 0); }));
      if (!(weights.back() >= 0))
        fail<DataError>("{}: the weight is missing or negative", table.locate(row));
    }
    stored_.weights.append<double>(weights);
  }

  const FileOptions& options_;
  const Execution& execution_;
  Executor executor_;
  StoredRows stored_;
  std::optional<Index> first_width_;
  std::vector<std::unordered_map<std::string, float>> codes_;
  bool ended_ = false;  ///< whether the last piece ended in a blank line
  std::optional<std::string> last_sequence_;
  std::unordered_set<std::size_t> sequences_seen_;
};

/// Shares out lengths that were given for all files together.
void take_lengths(std::vector<Segment>& segments, std::span<const Index> lengths) {
  for (Segment& segment : segments) {
    segment.lengths.clear();
    Index left = segment.rows;
    for (; left > 0 && !lengths.empty(); lengths = lengths.subspan(1)) {
      left -= segment.lengths.emplace_back(std::max<Index>(lengths[0], 0));
    }
    require<DataError>(left == 0,
                       "the lengths do not add up to whole sequences in the {} rows of {}",
                       segment.rows, segment.name);
  }
  require<DataError>(lengths.empty(), "lengths sums to more rows than the files have");
}

}  // namespace

LoadedPart StoredRows::map(const Segment& segment, const PartPlace& place) const {
  // A file is opened for each part, since there may be more files than a process can hold open.
  const io::Descriptor own(segment.in_scratch ? -1
                                              : open(segment.name.c_str(), O_RDONLY | O_CLOEXEC));
  io::check_system(segment.in_scratch || own.get() >= 0, "open", segment.name);
  const io::Descriptor& file = segment.in_scratch ? values.file() : own;
  const Index offset = segment.offset + place.first_row * segment.row_bytes();
  const Index bytes = place.rows * segment.row_bytes();
  const auto mapping = std::make_shared<io::Mapping>(file, offset, bytes, segment.name);
  // The disk can fetch the next part meanwhile.
  posix_fadvise(file.get(), offset + bytes, std::min(bytes, 8 * kPartValues), POSIX_FADV_WILLNEED);
  const auto rows = [&]<class T>(MatrixView<T> shape) {
    return Observations(MatrixView<T>(mapping->as<T>().data(), place.rows, shape.cols()));
  };
  return {{segment.shape.visit(rows)}, mapping};
}

StoredRows store_rows(const std::vector<std::string>& paths, const FileOptions& options,
                      const Execution& execution) {
  require<ParameterError>(!paths.empty(), "no file is named");
  require<ParameterError>(
      options.sequences ? options.weight_column.empty() && options.missing == MissingValues::keep
                        : options.lengths.empty() && options.sequence_column.empty(),
      "sequences take neither a column of weights nor dropped rows, and rows take no lengths");
  require<ParameterError>(options.lengths.empty() || options.sequence_column.empty(),
                          "give either the lengths or a column that names the sequences");
  Loader loader(options, execution);
  for (const std::string& path : paths) loader.add_file(path);
  StoredRows stored = std::move(loader).take();
  require<DataError>(!stored.segments.empty(), "{} no row{}",
                     paths.size() == 1 ? paths[0] + " has" : "the files have",
                     stored.dropped_rows > 0 ? " without a missing value" : "s");
  if (!options.lengths.empty()) take_lengths(stored.segments, options.lengths);
  return stored;
}

}  // namespace covey::parts

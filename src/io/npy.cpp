// NumPy's .npy format: a magic string, a Python dict as text, and the raw values.
#include "io/npy.h"

#include <fmt/compile.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "core/require.h"
#include "io/pipeline.h"
#include "io/table_source.h"
#include "io/text.h"

namespace covey::io {
namespace {

constexpr Index kMaxHeader = 1 << 16;
constexpr Index kMaxValues = Index{1} << 44;

/// What follows `'key':`.
std::string_view entry(std::string_view dict, std::string_view key) {
  const std::size_t place = dict.find(key);
  const std::size_t colon = dict.find(':', place);
  require<DataError>(colon != dict.npos, "its header lacks '{}'", key);
  return trim(dict.substr(colon + 1));
}

void read_shape(std::string_view text, NpyHeader& header) {
  require<DataError>(text.starts_with('(') && text.find(')') != text.npos, "its shape is damaged");
  const std::string_view shape = text.substr(0, text.find(')') + 1);
  std::vector<Index> sizes;
  for (text = shape.substr(1); !(text = trim(text)).starts_with(')');) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), sizes.emplace_back());
    require<DataError>(error == std::errc() && sizes.back() >= 0, "its shape is damaged");
    text = trim({end, text.end()});
    if (text.starts_with('L')) text.remove_prefix(1);  // as Python 2 wrote it
    if (text.starts_with(',')) text.remove_prefix(1);
  }
  require<DataError>(sizes.size() == 1 || sizes.size() == 2,
                     "it has {} dimensions; expected rows and columns", sizes.size());
  header.rows = sizes[0];
  header.cols = sizes.size() == 2 ? sizes[1] : 1;
  require<DataError>(header.cols > 0, "it is empty, with the shape {}", shape);
  require<DataError>(header.cols <= kMaxColumns && header.rows <= kMaxValues / header.cols,
                     "its shape {} is too large", shape);
}

NpyHeader read_header(std::string_view bytes) {
  require<DataError>(bytes.size() >= 12, "it is cut short");
  const int version = static_cast<std::uint8_t>(bytes[6]);
  require<DataError>(version >= 1 && version <= 3, "its version is {}; expected 1 to 3", version);
  const Index start = version == 1 ? 10 : 12;
  Index length = 0;
  for (Index i = start; i-- > 8;) length = length << 8 | static_cast<std::uint8_t>(bytes[i]);
  require<DataError>(start + length <= std::ssize(bytes), "its header is cut short or too long");
  const std::string_view dict = bytes.substr(start, length);

  NpyHeader header;
  header.size = start + length;
  const std::string_view type = entry(dict, "descr");
  require<DataError>(type.size() > 2 && !type.starts_with('['),
                     "it holds records; expected plain numbers");
  header.type = type.substr(2, type.find(type[0], 2) - 2);
  header.swapped = type[1] == (std::endian::native == std::endian::little ? '>' : '<');
  header.by_column = entry(dict, "fortran_order").starts_with("True");
  read_shape(entry(dict, "shape"), header);
  return header;
}

struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const int exponent = bits >> 10 & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    const float size = exponent == 0   ? std::ldexp(fraction, -24)
                       : exponent < 31 ? std::ldexp(fraction + 1024, exponent - 25)
                       : fraction == 0 ? HUGE_VALF
                                       : NAN;
    return bits >> 15 != 0 ? -size : size;
  }
};

class NpyRows : public RowCursor {
 public:
  NpyRows(const NumberGrid& grid, Range rows)
      : RowCursor(rows.begin), grid_(grid), rows_(rows), text_(grid.cols * kWidth, '\0') {}

  std::span<const std::string_view> next() override {
    cells_.clear();
    if (rows_.size() == 0) return {};
    const auto format_row = [&](const auto& values) {
      for (Index j = 0; j < grid_.cols; ++j) {
        char* cell = &text_[j * kWidth];
        const auto value = values[rows_.begin * grid_.cols + j];
        cells_.emplace_back(
            cell, std::isnan(value) ? cell : fmt::format_to(cell, FMT_COMPILE("{}"), value));
      }
    };
    std::visit(format_row, grid_.values);
    ++rows_.begin;
    return cells_;
  }

 private:
  static constexpr Index kWidth = 32;

  const NumberGrid& grid_;
  Range rows_;
  std::string text_;
  std::vector<std::string_view> cells_;
};

class NpySource : public TableSource {
 public:
  NpySource(InputFile file, const Executor& executor)
      : file_(std::move(file)), executor_(executor), header_(read_npy_header(file_)) {
    require<DataError>(header_.rows > 0, "{} is not a usable .npy array: it is empty",
                       file_.name());
    grid_ = read_values();
    rows = header_.rows;
    for (Index j = 0; j < header_.cols; ++j) columns.push_back({unnamed_column(j)});
  }

  NumberGrid take_numbers() override {
    return grid_.cols == 0 ? read_values() : std::exchange(grid_, {});
  }
  Index grid_column(Index column) override { return column; }
  bool has_only_numbers(Index /*column*/) const override { return true; }
  Index row_number(Index row) override { return file_.lines_before() + row + 1; }

  void scan(RunOfRows work) override {
    if (grid_.cols == 0) grid_ = read_values();
    in_ordered_runs(rows, grid_.cols, executor_, [&](Range run) {
      NpyRows cursor(grid_, run);
      return work(cursor);
    });
  }

 private:
  NumberGrid read_values() {
    const std::string& type = header_.type;
    if (type == "f8") return read_as<double>();
    if (type == "f4") return read_as<float, float>();
    if (type == "f2") return read_as<Half, float>();
    if (type == "i8") return read_as<std::int64_t>();
    if (type == "i4") return read_as<std::int32_t>();
    if (type == "i2") return read_as<std::int16_t>();
    if (type == "i1") return read_as<std::int8_t>();
    if (type == "u8") return read_as<std::uint64_t>();
    if (type == "u4") return read_as<std::uint32_t>();
    if (type == "u2") return read_as<std::uint16_t>();
    if (type == "u1" || type == "b1") return read_as<std::uint8_t>();
    fail<DataError>("{} holds values of the type {}; expected floats, integers or booleans",
                    file_.name(), excerpt(type));
  }

  template <class Stored, class T = double>
  NumberGrid read_as() {
    const Index count = header_.rows * header_.cols;
    start_values(count * sizeof(Stored));
    Buffer<T> values(count);
    if (std::is_same_v<Stored, T> && !header_.by_column) {
      read_items(values.data(), count, sizeof(T));
      return {std::move(values), header_.cols};
    }
    Buffer<Stored> chunk(std::min<Index>(count, 1 << 16));
    const Index step = header_.by_column ? header_.cols : 1;
    for (Index done = 0, place = 0; done < count; done += chunk.size()) {
      const Index size = std::min(chunk.size(), count - done);
      read_items(chunk.data(), size, sizeof(Stored));
      for (Index i = 0; i < size; ++i) {
        values[place] = static_cast<T>(chunk[i]);
        place += step;
        if (place >= count) place -= count - 1;  // on to the next column
      }
    }
    return {std::move(values), header_.cols};
  }

  /// Skips the header, and refuses a shape that the file cannot fill before memory is taken for it.
  void start_values(Index bytes) {
    require_whole(header_.size + bytes <= file_.max_size());
    file_.rewind();
    std::string skipped(header_.size, '\0');
    file_.read(skipped);
  }

  void read_items(void* items, Index count, Index item_size) {
    const std::span bytes(static_cast<char*>(items), count * item_size);
    require_whole(file_.read(bytes) == std::ssize(bytes));
    for (Index i = 0; header_.swapped && i < count; ++i) {
      std::ranges::reverse(bytes.subspan(i * item_size, item_size));
    }
    executor_.poll();
  }

  void require_whole(bool whole) const {
    require<DataError>(whole, "{} is truncated: it is too short for its {} x {} values",
                       file_.name(), header_.rows, header_.cols);
  }

  InputFile file_;
  const Executor& executor_;
  NpyHeader header_;
  NumberGrid grid_;
};

}  // namespace

bool is_npy(InputFile& file) { return file.head(kNpyMagic.size()) == kNpyMagic; }

NpyHeader read_npy_header(InputFile& file) {
  const std::string head = file.head(kMaxHeader);
  try {
    return read_header(head);
  } catch (const DataError& error) {
    fail<DataError>("{} is not a usable .npy array: {}", file.name(), error.what());
  }
}

std::string format_npy_header(const NpyHeader& header) {
  const bool little = header.swapped != (std::endian::native == std::endian::little);
  // Version 1.0, padded to 128 bytes, of which 0x76 follow the length.
  return std::string(kNpyMagic) + std::string("\1\0\x76\0", 4) +
         fmt::format("{:<117}\n",
                     fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': ({}, {})}}",
                                 little ? '<' : '>', header.type,
                                 header.by_column ? "True" : "False", header.rows, header.cols));
}

std::unique_ptr<TableSource> open_npy(InputFile file, const Executor& executor) {
  return std::make_unique<NpySource>(std::move(file), executor);
}

}  // namespace covey::io

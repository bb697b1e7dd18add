// A dataset that is read in parts: several files, or one that is too large for memory.
#include <algorithm>
#include <filesystem>

#include "core/require.h"
#include "dataset.h"
#include "io/npy.h"
#include "text.h"

namespace covey::cli {
namespace {

/// What the file's numbers would take in memory, judged from its start.
double estimated_bytes(InputFile& file) {
  if (io::is_npy(file)) {
    const io::NpyHeader header = io::read_npy_header(file);
    return static_cast<double>(header.rows * header.cols) * (header.type == "f4" ? 4 : 8);
  }
  std::string start(1 << 20, '\0');
  start.resize(file.read(start));
  const double share = std::max(file.share_read(), 1e-12);
  file.rewind();
  const std::string_view ends =
      start.find_first_of(",;\t|") == std::string::npos ? " \n" : ",;\t|\n";
  const auto ends_cell = [&](char c) { return ends.find(c) != std::string_view::npos; };
  return 8 * static_cast<double>(std::ranges::count_if(start, ends_cell)) / share;
}

}  // namespace

std::vector<std::string> DataArguments::paths() const {
  std::vector<std::string> all = more_paths;
  all.insert(all.begin(), path);
  return all;
}

void Dataset::refuse_parts(std::string_view obstacle) const {
  require<ParameterError>(!arguments_.out_of_core && arguments_.more_paths.empty(),
                          "{} needs all rows in memory, so it takes one file, and neither "
                          "--out-of-core nor --checkpoint",
                          obstacle);
}

bool Dataset::read_in_parts(std::string_view obstacle) {
  if (table_) return in_parts();
  if (!obstacle.empty()) {
    refuse_parts(obstacle);
    return false;
  }
  if (!arguments_.out_of_core && arguments_.more_paths.empty()) {
    // A cell takes at least 2 bytes of text, and a value of an array at least 1.
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(arguments_.path, ignored) ||
        !exceeds_memory(8 * static_cast<double>(file_.max_size())) ||
        !exceeds_memory(estimated_bytes(file_))) {
      return false;
    }
    complain("note",
             fmt::format("{} is too large for memory, and is read in parts.", file_.name()));
  }
  open_pieces();
  require<DataError>(next_piece(), "{} has no rows", format_list(arguments_.paths()));
  return true;
}

void Dataset::open_pieces() {
  pieces_ = std::make_shared<TablePieces>(file_, arguments_.table, 4 * arguments_.part_values,
                                          execution_);
}

bool Dataset::next_piece() {
  if (!in_parts()) return false;
  if (!used_.empty()) settled_columns_ = column_names();
  rows_left_out_ += std::ssize(numbers_.dropped_rows);
  numbers_ = {};
  for (;; open_pieces()) {
    if (std::optional<Table> piece = pieces_->next()) {
      table_ = std::make_shared<Table>(std::move(*piece));
      set_aside_.clear();
      mention(table_->notes_on({}));
      return true;
    }
    if (files_read_ == arguments_.more_paths.size()) return false;
    file_ = InputFile(arguments_.more_paths[files_read_++], arguments_.encoding);
  }
}

void Dataset::restart(const ModelFile& model) {
  model_ = &model;
  parts_.reset();
  file_ = InputFile(arguments_.path, arguments_.encoding);
  files_read_ = 0;
  open_pieces();
  next_piece();
  rows_left_out_ = 0;
}

FileParts& Dataset::parts(FileOptions options) {
  options.table = arguments_.table;
  options.encoding = arguments_.encoding;
  options.columns = column_names();
  options.missing = options.symbols ? MissingValues::keep : rules_.missing;
  options.part_values = arguments_.part_values;
  parts_ = std::make_shared<FileParts>(arguments_.paths(), options, execution_);
  mention(parts_->notes());
  if (options.symbols) return *parts_;
  const Batches rows = [&](const auto& visit) {
    parts_->for_values([&](MatrixView<double> values) { visit(values); }, execution_);
  };
  if (model_ == nullptr) scaling_ = choose_scaling(rows);
  const auto scale = [&](MatrixSpan<double> values) {
    apply_scaling(scaling_, values, options.columns, execution_);
  };
  if (scaling_.kind != ScalingKind::none) parts_->transform(scale, execution_);
  return *parts_;
}

Index Dataset::rows_left_out() const {
  return parts_ ? parts_->dropped_rows() : rows_left_out_ + std::ssize(numbers_.dropped_rows);
}

}  // namespace covey::cli

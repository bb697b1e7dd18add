// Turns files into arrays on disk that can be mapped.
#pragma once

#include "covey/file_parts.h"
#include "io/mapping.h"

namespace covey::parts {

/// Consecutive rows, in a file of the user's or in the scratch file.
struct Segment {
  std::string name;
  bool in_scratch = false;
  Index offset = 0;
  /// Of no rows. It gives the type of the values, and their number in a row.
  Observations shape = MatrixView<double>();
  Index rows = 0;
  std::vector<Index> lengths{};

  Index row_bytes() const {
    return shape.visit([](auto view) { return view.cols() * Index{sizeof(*view.data())}; });
  }
};

/// A file that grows at its end.
class Scratch {
 public:
  const io::Descriptor& file() const { return file_; }
  Index size() const { return size_; }

  template <class T>
  void append(std::span<const T> values) {
    if (file_.get() < 0) file_ = io::scratch_file();
    file_.write_all({reinterpret_cast<const char*>(values.data()), values.size_bytes()},
                    io::kScratchName);
    size_ += static_cast<Index>(values.size_bytes());
  }

 private:
  io::Descriptor file_;
  Index size_ = 0;
};

struct StoredRows {
  std::vector<Segment> segments;
  Scratch values;
  Scratch weights;  ///< empty, or one double for each row
  Index dropped_rows = 0;
  std::vector<std::string> columns;
  bool has_header = false;
  std::vector<std::vector<std::string>> symbols;
  std::vector<std::string> notes;

  LoadedPart map(const Segment& segment, const PartPlace& place) const;
};

StoredRows store_rows(const std::vector<std::string>& paths, const FileOptions& options,
                      const Execution& execution);

}  // namespace covey::parts

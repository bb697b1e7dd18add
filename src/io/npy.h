#pragma once

#include <string>

#include "covey/files.h"

namespace covey::io {

struct NpyHeader {
  std::string type;  ///< such as "f8"
  bool swapped = false;
  bool by_column = false;
  Index rows = 1;
  Index cols = 1;
  Index size = 0;  ///< of the header itself

  /// 0 for a type that is no number.
  Index item_size() const {
    return type.size() == 2 && type[1] >= '1' && type[1] <= '8' ? type[1] - '0' : 0;
  }
};

bool is_npy(InputFile& file);
/// The array may have no rows.
NpyHeader read_npy_header(InputFile& file);
/// Its `size` is not used.
std::string format_npy_header(const NpyHeader& header);

}  // namespace covey::io

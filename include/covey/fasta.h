#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "covey/files.h"

namespace covey {

struct Fasta {
  std::vector<std::string> names;     ///< each record's title, up to its first space
  std::vector<Index> lengths;         ///< of each record; none is 0
  std::vector<std::uint8_t> letters;  ///< all records, end to end: 'A' to 'Z', '*' and '-'
};

/// Whether the content starts as FASTA does.
bool is_fasta(InputFile& file);

/// Lower-case letters become capitals. Spaces, blank lines and comment lines (;) are skipped.
Fasta read_fasta(InputFile& file);

}  // namespace covey

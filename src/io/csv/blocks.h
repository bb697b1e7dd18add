// Reads a file's records in blocks, each on the thread that parses it.
#pragma once

#include "core/executor.h"
#include "covey/files.h"
#include "io/csv/layout.h"
#include "io/csv/records.h"
#include "io/pipeline.h"

namespace covey::io {

struct FileBlock : TextBlock {
  Index number = 0;  ///< a file has the same blocks in every scan
  double share_read = 0;
};

/// Gives a lane its next block, or null at the end. The one before must have been finished.
using NextBlock = FunctionRef<const FileBlock*()>;

/// Calls `run` on each lane of a pipeline over the table's body, and throws the first `TextFault`
/// in the file. Returns where the rows below the table start, if it has any such.
std::optional<Index> scan_blocks(InputFile& file, const Layout& layout, const Executor& executor,
                                 FunctionRef<void(Lane&, NextBlock)> run);

/// The number, from 1, of the line that holds the byte at `offset`.
Index line_at(InputFile& file, Index offset);

/// Throws the fault as a `DataError` that names the file and the row.
[[noreturn]] void fail_at(InputFile& file, const TextFault& fault);

}  // namespace covey::io

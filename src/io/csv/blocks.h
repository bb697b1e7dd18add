// Reads a file's records in blocks, a batch ahead of the threads that parse them.
#pragma once

#include <span>

#include "core/executor.h"
#include "covey/files.h"
#include "io/csv/layout.h"
#include "io/csv/records.h"

namespace covey::io {

struct BlockWork {
  /// Runs on any thread. `number` counts the file's blocks, which are the same in every scan, and
  /// `slot` those of the batch.
  FunctionRef<void(TextBlock block, Index number, Index slot)> parse;
  /// Runs on the calling thread once the batch's `count` blocks are parsed.
  FunctionRef<void(Index count, double share_read)> end_batch;
};

constexpr Index kBlocksInBatch = 32;

/// Runs `work` on the table's body, and throws the first `TextFault` in the file. Returns where the
/// rows below the table start, if it has any such.
std::optional<Index> scan_blocks(InputFile& file, const Layout& layout, const Executor& executor,
                                 const BlockWork& work);

/// The number, from 1, of the line that holds the byte at `offset`.
Index line_at(InputFile& file, Index offset);

/// Throws the fault as a `DataError` that names the file and the row.
[[noreturn]] void fail_at(InputFile& file, const TextFault& fault);

}  // namespace covey::io

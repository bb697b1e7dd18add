#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <string>

#include "covey/table.h"
#include "io/descriptor.h"

namespace covey::fuzz {

/// A file in memory that holds `prefix` and then the fuzzer's bytes.
inline InputFile input_file(const std::uint8_t* bytes, std::size_t size,
                            std::string_view prefix = {}) {
  const io::Descriptor file(memfd_create("input", 0));
  file.write_all(prefix, "input");
  file.write_all({reinterpret_cast<const char*>(bytes), size}, "input");
  return InputFile("/proc/self/fd/" + std::to_string(file.get()));
}

/// Does all that a command can do with a table. Once a table has been read, its later passes must
/// find the same rows, so an error there is a finding.
inline void use_table(const InputFile& file, const TableOptions& options) {
  std::optional<Table> table;
  try {
    table.emplace(file, options, Execution{1});
  } catch (const DataError&) {
    return;
  }
  OutputFile nowhere("/dev/null");
  table->write(nowhere, {});
  table->locate(table->rows() - 1);
  std::vector<Index> numeric, all;
  for (Index j = 0; j < std::ssize(table->columns()); ++j) {
    all.push_back(j);
    if (table->columns()[j].type == ColumnType::number) numeric.insert(numeric.begin(), j);
  }
  try {
    if (table->find(table->columns().back().name) != all.back()) std::abort();
    table->numbers(numeric, MissingValues::drop_rows);
    table->categories(all, 5);
  } catch (const DataError&) {
    return;  // a bad cell
  }
}

}  // namespace covey::fuzz

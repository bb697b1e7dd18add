#include "shards.h"

#include <filesystem>

#include "core/require.h"
#include "text.h"

namespace covey::cli {

void check_same_columns(const DataArguments& data) {
  if (data.more_paths.empty()) return;
  std::vector<std::string> first;
  for (const std::string& path : data.paths()) {
    std::error_code ignored;
    require<ParameterError>(path != "-" && !std::filesystem::is_other(path, ignored),
                            "with --labels, several inputs must all be files");
    const std::optional<Table> start =
        TablePieces(InputFile(path, data.encoding), data.table, 1 << 12, {1}).next();
    if (!start) continue;
    std::vector<std::string> names;
    for (const Column& column : start->columns()) names.push_back(column.name);
    if (first.empty()) first = names;
    require<DataError>(names == first,
                       "{} has the columns {}, and --labels needs those of the first file in their "
                       "order: {}. `covey predict -o` writes the labels alone",
                       path, format_list(names), format_list(first));
  }
}

}  // namespace covey::cli

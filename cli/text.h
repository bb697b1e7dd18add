// Readable output for a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "covey/json.h"
#include "covey/matrix.h"

namespace covey::cli {

/// Rows of cells in aligned columns: the first to the left, and the rest to the right.
std::string format_grid(const std::vector<std::vector<std::string>>& rows);

/// A titled table of numbers, after a blank line. A large one is cut short, and says so.
std::string format_matrix(std::string_view title, const std::vector<std::string>& row_names,
                          const std::vector<std::string>& column_names, MatrixView<double> values);

/// One line of a summary: a name, then a value that is wrapped and aligned with the others.
std::string format_fact(std::string_view name, std::string_view value);
std::string format_facts(const std::vector<std::pair<std::string, std::string>>& facts);

/// The members of an object as pairs of a readable name and a readable value.
std::vector<std::pair<std::string, std::string>> facts_of(const Json& object);

/// Names with commas between them. A long list is cut short, and says so.
std::string format_list(const std::vector<std::string>& names);

/// Writes to standard output. Control characters from a file are shown as spaces.
void print(std::string_view text);
/// The same, to standard error.
void print_aside(std::string_view text);
/// Writes "covey: `level`: `message`" to standard error.
void complain(std::string_view level, std::string_view message);

}  // namespace covey::cli

#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "covey/json.h"
#include "covey/scaling.h"

namespace covey {

/// The newest version of the file format. Every earlier one stays readable.
constexpr int kModelFormatVersion = 1;

/// A model of any kind, with what is needed to apply it to a table. Each kind has a header with a
/// `to_model_file(model)` and a function that takes the model out again, such as
/// covey/kmeans_file.h.
struct ModelFile {
  std::string kind;
  Json fields = Json::object();        ///< the kind's own members, in scaled units
  std::vector<std::string> columns{};  ///< empty if the columns have no names
  Scaling scaling{};
  Json fit{};  ///< a record of the fit; no result depends on it

  /// Reads `fields`, once `kind` is known to be one of `kinds`.
  JsonField read(std::initializer_list<std::string_view> kinds) const;
  /// Checks that `columns` and `scaling` suit a model of `count` columns.
  void check_columns(Index count) const;
};

std::string format_model(const ModelFile& file);
ModelFile parse_model(std::string_view text);

/// Replaces the file at `path` in one step, or leaves it as it was.
void save_model(const ModelFile& file, const std::string& path);
ModelFile load_model(const std::string& path);

}  // namespace covey

#include "covey/model_file.h"

#include <algorithm>
#include <array>

#include "core/require.h"
#include "covey/files.h"
#include "io/json_text.h"
#include "io/text.h"

namespace covey {
namespace {

constexpr Index kMaxFileSize = Index{4} << 30;

Json scaling_json(const Scaling& scaling) {
  Json json;
  json.set("kind", name(scaling.kind));
  if (scaling.kind == ScalingKind::log) json.set("shift", scaling.shift);
  return json.set("offset", scaling.offset).set("scale", scaling.scale);
}

Scaling read_scaling(const JsonField& field) {
  field.allow_only({"kind", "shift", "offset", "scale"});
  const std::array kinds = {name(ScalingKind::none), name(ScalingKind::standard),
                            name(ScalingKind::log)};
  Scaling scaling;
  scaling.kind = static_cast<ScalingKind>(field["kind"].choice(kinds));
  if (scaling.kind == ScalingKind::none) return scaling;
  scaling.offset = field["offset"].numbers();
  const Index count = std::ssize(scaling.offset);
  scaling.scale = field["scale"].numbers(count);
  if (scaling.kind == ScalingKind::log) scaling.shift = field["shift"].numbers(count);
  if (std::ranges::any_of(scaling.scale, [](double scale) { return scale <= 0; })) {
    field["scale"].reject("holds a number that is not positive");
  }
  return scaling;
}

void write_model(const ModelFile& file, FunctionRef<void(std::string_view)> write) {
  Json head;
  head.set("format_version", kModelFormatVersion).set("kind", file.kind);
  if (!file.columns.empty()) head.set("columns", file.columns);
  if (file.scaling.kind != ScalingKind::none) head.set("scaling", scaling_json(file.scaling));
  // As `Json::set` would gather them, without a copy of the model.
  std::vector<io::BorrowedMember> members;
  const auto set = [&](std::string_view key, const Json& value) {
    const auto found = std::ranges::find(members, key, &io::BorrowedMember::first);
    (found == members.end() ? members.emplace_back() : *found) = {key, &value};
  };
  for (const Json* part : {&std::as_const(head), &file.fields}) {
    if (const auto* object = std::get_if<Json::Object>(&part->value())) {
      for (const auto& [key, value] : *object) set(key, value);
    }
  }
  if (std::holds_alternative<Json::Object>(file.fit.value())) set("fit", file.fit);
  io::dump_object(members, write);
}

void check_start(std::string_view text) {
  if (text.starts_with(io::kByteOrderMark)) text.remove_prefix(io::kByteOrderMark.size());
  text = io::trim(text);
  require<DataError>(text.empty() || text.starts_with('{') || text.starts_with('/'),
                     "this is not a model file, which is UTF-8 JSON and starts with '{{'");
}

}  // namespace

JsonField ModelFile::read(std::initializer_list<std::string_view> kinds) const {
  const Json text(kind);
  JsonField(text, "the model's kind").choice(kinds);
  return JsonField(fields);
}

void ModelFile::check_columns(Index count) const {
  require<DataError>(columns.empty() || std::ssize(columns) == count,
                     "'columns' has {} names, but the model has {} columns", columns.size(), count);
  require<DataError>(scaling.kind == ScalingKind::none || std::ssize(scaling.offset) == count,
                     "'scaling' has {} columns, but the model has {}", scaling.offset.size(),
                     count);
}

std::string format_model(const ModelFile& file) {
  std::string text;
  write_model(file, [&](std::string_view piece) { text += piece; });
  return text;
}

ModelFile parse_model(std::string_view text) {
  check_start(text);
  require<DataError>(!io::trim(text).empty(), "the model file is empty");
  Json json = Json::parse(text);
  const JsonField root(json);
  const Index version = root["format_version"].integer(1);
  require<DataError>(version <= kModelFormatVersion,
                     "the model has format version {}, from a newer covey; this one reads up to "
                     "version {}",
                     version, kModelFormatVersion);
  ModelFile file{.kind = root["kind"].text()};
  if (const auto columns = root.find("columns")) file.columns = columns->texts();
  if (const auto scaling = root.find("scaling")) file.scaling = read_scaling(*scaling);
  if (const auto fit = root.find("fit")) file.fit = fit->json();
  std::erase_if(std::get<Json::Object>(json.value()), [](const auto& member) {
    return io::is_one_of(member.first,
                         {"format_version", "kind", "columns", "scaling", "fit", "comment"});
  });
  file.fields = std::move(json);
  return file;
}

void save_model(const ModelFile& file, const std::string& path) {
  OutputFile output(path);
  write_model(file, [&](std::string_view piece) { output.write(piece); });
  output.commit();
}

ModelFile load_model(const std::string& path) {
  InputFile input(path);
  const std::string start = input.head(4096);
  try {
    check_start(start);
    const std::string text = input.head(kMaxFileSize + 1);
    require<DataError>(std::ssize(text) <= kMaxFileSize, "a model file may hold at most 4 GB");
    return parse_model(text);
  } catch (const DataError& error) {
    fail<DataError>("{}: {}", input.name(), error.what());
  }
}

}  // namespace covey

#include "covey/json.h"

#include <algorithm>
#include <cmath>

#include "core/require.h"
#include "io/text.h"

namespace covey {
namespace {

bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

}  // namespace

Json::Json() = default;
Json::Json(const Json&) = default;
Json::Json(Json&&) noexcept = default;
Json& Json::operator=(const Json&) = default;
Json& Json::operator=(Json&&) noexcept = default;
Json::~Json() = default;

Json::Json(double number) : value_(number) {}
Json::Json(bool truth) : value_(truth) {}
Json::Json(std::string_view text) : value_(std::string(text)) {}
Json::Json(Numbers numbers) : value_(std::move(numbers)) {}
Json::Json(const std::vector<std::string>& texts) : Json(Array(texts.begin(), texts.end())) {}

Json::Json(Array items) {
  Numbers numbers;
  for (const Json& item : items) {
    if (const auto* number = std::get_if<double>(&item.value_)) numbers.push_back(*number);
  }
  if (numbers.size() == items.size()) {
    value_ = std::move(numbers);
  } else {
    value_ = std::move(items);
  }
}

Json::Json(MatrixView<double> rows) {
  Array items;
  items.reserve(rows.rows());
  for (Index i = 0; i < rows.rows(); ++i) items.emplace_back(Numbers(rows.row(i), rows.row(i + 1)));
  value_ = std::move(items);
}

Json Json::object() {
  Json json;
  json.value_ = Object();
  return json;
}

Json& Json::set(std::string_view key, Json value) {
  if (std::holds_alternative<std::monostate>(value_)) value_ = Object();
  auto& members = std::get<Object>(value_);
  const auto found = std::ranges::find(members, key, &Object::value_type::first);
  if (found == members.end()) {
    members.emplace_back(key, std::move(value));
  } else {
    found->second = std::move(value);
  }
  return *this;
}

Json& Json::merge(const Json& other) {
  if (const auto* members = std::get_if<Object>(&other.value_)) {
    for (const auto& [key, value] : *members) set(key, value);
  }
  return *this;
}

JsonField::JsonField(const Json& json, std::string path) : json_(&json), path_(std::move(path)) {}

void JsonField::reject(std::string_view problem) const {
  fail<DataError>("{} {}", path_.empty() ? "the model" : path_, problem);
}

template <class T>
const T& JsonField::as(std::string_view expected) const {
  const T* value = std::get_if<T>(&json_->value());
  if (value == nullptr) reject(fmt::format("is not {}", expected));
  return *value;
}

void JsonField::check_size(Index size, Index expected) const {
  if (expected != kAny && size != expected) {
    reject(fmt::format("has {}; expected {}", io::count_of(size, "item"), expected));
  }
}

std::optional<JsonField> JsonField::find(std::string_view key) const {
  for (const auto& [name, value] : as<Json::Object>("an object")) {
    if (name != key || std::holds_alternative<std::monostate>(value.value())) continue;
    return JsonField(value, path_.empty() ? name : path_ + "." + name);
  }
  return std::nullopt;
}

JsonField JsonField::operator[](std::string_view key) const {
  std::optional<JsonField> member = find(key);
  if (!member) reject(fmt::format("lacks the field '{}'", key));
  return std::move(*member);
}

void JsonField::allow_only(std::initializer_list<std::string_view> keys) const {
  for (const auto& member : as<Json::Object>("an object")) {
    if (io::is_one_of(member.first, keys)) continue;
    reject(fmt::format("has the unknown field {}; expected {}", io::excerpt(member.first),
                       io::join(keys)));
  }
}

bool JsonField::boolean() const { return as<bool>("true or false"); }
const std::string& JsonField::text() const { return as<std::string>("text in quotes"); }

double JsonField::number() const {
  const double value = as<double>("a finite number");
  if (!std::isfinite(value)) reject("is not a finite number");
  return value;
}

double JsonField::extended_number() const {
  if (const auto* text = std::get_if<std::string>(&json_->value())) {
    if (*text == "inf") return HUGE_VAL;
    if (*text == "-inf") return -HUGE_VAL;
  }
  return as<double>("a number");
}

Index JsonField::integer(Index min, Index max) const {
  const double value = number();
  if (value != std::floor(value) || value < min || value > max || std::abs(value) > 0x1p53) {
    reject(fmt::format("is {}; expected a whole number from {} to {}", value, min, max));
  }
  return static_cast<Index>(value);
}

int JsonField::choice(std::span<const std::string_view> names) const {
  const auto found = std::ranges::find(names, text());
  if (found == names.end()) {
    reject(fmt::format("is {}; expected one of {}", io::excerpt(text()), io::join(names)));
  }
  return static_cast<int>(found - names.begin());
}

std::vector<double> JsonField::numbers(Index size) const {
  const auto& values = as<Json::Numbers>("an array of finite numbers");
  check_size(std::ssize(values), size);
  if (!all_finite(values)) reject("is not an array of finite numbers");
  return values;
}

std::vector<Index> JsonField::integers(Index min, Index max, Index size) const {
  std::vector<Index> integers;
  for (const double value : numbers(size)) {
    if (value != std::floor(value) || value < min || value > max || std::abs(value) > 0x1p53) {
      const Json item(value);
      JsonField(item, fmt::format("{}[{}]", path_, integers.size())).integer(min, max);
    }
    integers.push_back(static_cast<Index>(value));
  }
  return integers;
}

std::vector<std::string> JsonField::texts(Index size) const {
  std::vector<std::string> texts;
  for (const JsonField& item : items(size)) texts.push_back(item.text());
  return texts;
}

std::vector<JsonField> JsonField::items(Index size) const {
  std::vector<JsonField> items;
  const auto* numbers = std::get_if<Json::Numbers>(&json_->value());
  if (numbers != nullptr && !numbers->empty()) reject("holds bare numbers, which it should not");
  if (numbers == nullptr) {
    for (const Json& item : as<Json::Array>("an array")) {
      items.emplace_back(item, fmt::format("{}[{}]", path_, items.size()));
    }
  }
  check_size(std::ssize(items), size);
  return items;
}

Matrix<double> JsonField::matrix(Index rows, Index cols) const {
  const auto& lines = as<Json::Array>("an array of rows, such as [[1, 2], [3, 4]]");
  check_size(std::ssize(lines), rows);
  if (lines.empty()) reject("is empty");
  std::size_t count = 0;
  for (const Json& line : lines) {
    if (const auto* row = std::get_if<Json::Numbers>(&line.value())) count += row->size();
  }
  std::vector<double> values;
  values.reserve(count);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto* row = std::get_if<Json::Numbers>(&lines[i].value());
    if (row == nullptr || row->empty() || (cols != kAny && std::ssize(*row) != cols) ||
        !all_finite(*row)) {
      const JsonField line(lines[i], fmt::format("{}[{}]", path_, i));
      line.numbers(cols);  // names any other fault
      line.reject("is empty");
    }
    cols = std::ssize(*row);
    values.insert(values.end(), row->begin(), row->end());
  }
  return {std::ssize(lines), cols, std::move(values)};
}

}  // namespace covey

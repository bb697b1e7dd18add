#pragma once

#include <concepts>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "covey/matrix.h"

namespace covey {

/// A JSON value. Numbers are doubles, written so that they read back exactly; infinities are
/// written as "inf" and "-inf", and NaN as null. Objects keep their order.
class Json {
 public:
  using Numbers = std::vector<double>;  ///< an array of numbers alone, kept packed
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;
  using Value = std::variant<std::monostate, bool, double, std::string, Numbers, Array, Object>;

  Json();
  Json(const Json&);
  Json(Json&&) noexcept;
  Json& operator=(const Json&);
  Json& operator=(Json&&) noexcept;
  ~Json();

  Json(double number);
  template <std::integral T>
  Json(T number) : Json(static_cast<double>(number)) {}
  Json(bool truth);
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(Numbers numbers);
  template <std::integral T>
  Json(const std::vector<T>& numbers) : Json(Numbers(numbers.begin(), numbers.end())) {}
  Json(const std::vector<std::string>& texts);
  Json(Array items);
  Json(MatrixView<double> rows);
  Json(const Matrix<double>& rows) : Json(rows.view()) {}

  static Json object();
  /// Throws `DataError`, with the line and column, unless `text` is JSON.
  static Json parse(std::string_view text);

  /// Adds or replaces a member. Null becomes an object.
  Json& set(std::string_view key, Json value);
  /// Sets each member of `other`, which is an object or null.
  Json& merge(const Json& other);
  const Value& value() const { return value_; }
  Value& value() { return value_; }
  /// Indented, with each row of numbers on one line.
  std::string dump() const;

 private:
  Value value_;
};

/// Reads a `Json` that it does not own. Anything but what is asked for throws a `DataError` that
/// names the place, as in "emission.means[2] has 3 numbers; expected 4".
class JsonField {
 public:
  static constexpr Index kAny = -1;

  explicit JsonField(const Json& json, std::string path = {});

  JsonField operator[](std::string_view key) const;
  /// Empty if the member is absent or null.
  std::optional<JsonField> find(std::string_view key) const;
  /// Refuses other members, so that a misspelt optional one does not pass in silence.
  void allow_only(std::initializer_list<std::string_view> keys) const;

  bool boolean() const;
  double number() const;           ///< finite
  double extended_number() const;  ///< finite, "inf" or "-inf"
  Index integer(Index min = 0, Index max = std::numeric_limits<Label>::max()) const;
  const std::string& text() const;
  /// The place of this text among `names`. List them in an enum's order to get its value.
  int choice(std::span<const std::string_view> names) const;

  std::vector<double> numbers(Index size = kAny) const;
  std::vector<Index> integers(Index min, Index max, Index size = kAny) const;
  std::vector<std::string> texts(Index size = kAny) const;
  /// An array of one or more equally long rows of one or more numbers.
  Matrix<double> matrix(Index rows = kAny, Index cols = kAny) const;
  /// The items of an array that holds something other than numbers.
  std::vector<JsonField> items(Index size = kAny) const;

  const Json& json() const { return *json_; }
  /// Throws "PATH `problem`".
  [[noreturn]] void reject(std::string_view problem) const;

 private:
  template <class T>
  const T& as(std::string_view expected) const;
  void check_size(Index size, Index expected) const;

  const Json* json_;
  std::string path_;
};

}  // namespace covey

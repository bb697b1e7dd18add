// JSON to and from text. Only this file sees nlohmann/json, which is slow to compile.
#include "io/json_text.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/require.h"
#include "io/text.h"

namespace covey {
namespace {

constexpr std::size_t kMaxDepth = 32;

/// An iterator for the parser, through which the builder can move it on.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  char operator*() const { return **at; }
  Cursor& operator++() {
    ++*at;
    return *this;
  }
  bool operator==(const Cursor& other) const { return *at == *other.at; }

  const char** at;
};

/// Reads arrays of numbers, and arrays of those, for which the parser takes ten times as long.
class NumberArrays {
 public:
  explicit NumberArrays(const char* end) : end_(end) {}

  /// Takes the rest of such an array, and moves `at` to its closing bracket. Of any other array,
  /// nothing is taken.
  Json take(const char*& at) {
    if (const char* close = read_numbers(at)) {
      at = close;
      return numbers_;
    }
    Json::Array rows;
    for (const char* next = skip_space(at); is(next, '['); next = skip_space(next + 1)) {
      next = read_numbers(next + 1);
      if (next == nullptr) break;
      rows.emplace_back(numbers_);
      next = skip_space(next + 1);
      if (is(next, ']')) {
        at = next;
        return rows;
      }
      if (!is(next, ',')) break;
    }
    return Json::Numbers();
  }

 private:
  bool is(const char* place, char c) const { return place < end_ && *place == c; }
  bool is_digit(const char* place) const { return place < end_ && io::is_digit(*place); }
  const char* skip_space(const char* place) const {
    while (is(place, ' ') || is(place, '\n')) ++place;
    return place;
  }

  /// Returns the closing bracket, or null.
  [[gnu::flatten]] const char* read_numbers(const char* next) {
    numbers_.clear();
    for (;; ++next) {
      next = skip_space(next);
      const char* digits = next + is(next, '-');
      if (!is_digit(digits) || (*digits == '0' && is_digit(digits + 1))) return nullptr;
      double number = NAN;
      next = fast_float::from_chars(next, end_, number).ptr;
      if (!std::isfinite(number) || !is_digit(next - 1)) return nullptr;
      numbers_.push_back(number);
      next = skip_space(next);
      if (!is(next, ',')) return is(next, ']') ? next : nullptr;
    }
  }

  const char* end_;
  Json::Numbers numbers_;  ///< reused, so that each array is allocated once, at its size
};

/// Receives the parser's events, and builds the value without recursion.
class Builder {
 public:
  /// With `skips`, arrays of numbers bypass the parser, which then miscounts lines and columns.
  Builder(std::string_view text, bool skips)
      : at_(text.data()), end_(text.data() + text.size()), skips_(skips) {}

  Json run() {
    nlohmann::json::sax_parse(Cursor{&at_}, Cursor{&end_}, this,
                              nlohmann::json::input_format_t::json,
                              /*strict=*/true, /*ignore_comments=*/true);
    return std::move(root_);
  }

  bool null() { return add(Json()); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) {
    // Near the limit the parser must see every level, to refuse the one too many.
    const bool skips = skips_ && open_.size() + 1 < kMaxDepth;
    return open(skips ? arrays_.take(at_) : Json::Numbers());
  }
  bool end_array() { return close(); }

  bool key(const std::string& name) {
    std::get<Json::Object>(open_.back().value()).emplace_back(name, Json());
    return true;
  }

  bool end_object() {
    std::vector<std::string_view> keys;
    for (const auto& member : std::get<Json::Object>(open_.back().value())) {
      keys.emplace_back(member.first);
    }
    std::ranges::sort(keys);
    const auto twice = std::ranges::adjacent_find(keys);
    if (twice != keys.end()) fail<DataError>("the field {} appears twice", io::excerpt(*twice));
    return close();
  }

  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                   const std::exception& error) {
    std::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);
    fail<DataError>("the JSON is damaged: {}",
                    io::shorten(message.substr(0, message.find("; last read")), 200));
  }

 private:
  bool open(Json container) {
    require<DataError>(open_.size() < kMaxDepth, "the JSON is nested over {} deep", kMaxDepth);
    open_.push_back(std::move(container));
    return true;
  }

  bool close() {
    Json done = std::move(open_.back());
    open_.pop_back();
    return add(std::move(done));
  }

  bool add(Json item) {
    if (open_.empty()) {
      root_ = std::move(item);
      return true;
    }
    Json::Value& parent = open_.back().value();
    if (auto* members = std::get_if<Json::Object>(&parent)) {
      members->back().second = std::move(item);
      return true;
    }
    if (auto* numbers = std::get_if<Json::Numbers>(&parent)) {
      if (const auto* number = std::get_if<double>(&item.value())) {
        numbers->push_back(*number);
        return true;
      }
      parent = Json::Array(numbers->begin(), numbers->end());
    }
    std::get<Json::Array>(parent).push_back(std::move(item));
    return true;
  }

  const char* at_;
  const char* end_;
  bool skips_;
  NumberArrays arrays_{end_};
  Json root_;
  std::vector<Json> open_;
};

/// Writes at most `kLongestNumber` bytes, and returns their end.
char* write_number(double number, char* out) {
  const auto text = [out](std::string_view word) { return std::ranges::copy(word, out).out; };
  if (std::isnan(number)) return text("null");
  if (std::isinf(number)) return text(number > 0 ? "\"inf\"" : "\"-inf\"");
  if (number == 0 && std::signbit(number)) return text("-0.0");  // "-0" is read as the integer 0
  return io::write_shortest(number, out);
}

class Writer {
 public:
  explicit Writer(FunctionRef<void(std::string_view)> sink) : sink_(sink) {}

  template <class Value>
  void write_document(const Value& value) {
    write(value);
    sink_(text_ += '\n');
  }

 private:
  static constexpr std::size_t kPiece = 1 << 16;

  void write(const Json& json) {
    std::visit([this](const auto& value) { write(value); }, json.value());
  }
  void write(const Json* json) { write(*json); }
  void write(std::monostate /*null*/) { text_ += "null"; }
  void write(bool truth) { text_ += truth ? "true" : "false"; }

  void write(double number) {
    char digits[io::kLongestNumber];
    text_.append(digits, write_number(number, digits) - digits);
  }

  void write(const std::string& text) {
    text_ += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  void write(const Json::Numbers& numbers) {
    write_list("[]", numbers, false, [&](double number) { write(number); });
  }

  void write(const Json::Array& items) {
    const bool flat = std::ranges::all_of(
        items, [](const Json& item) { return std::holds_alternative<std::string>(item.value()); });
    write_list("[]", items, !flat, [&](const Json& item) { write(item); });
  }

  void write(const Json::Object& members) { write_members(members); }
  void write(std::span<const io::BorrowedMember> members) { write_members(members); }

  template <class Members>
  void write_members(const Members& members) {
    write_list("{}", members, !members.empty(), [&](const auto& member) {
      write(std::string(member.first));
      text_ += ": ";
      write(member.second);
    });
  }

  template <class Items, class WriteItem>
  void write_list(std::string_view brackets, const Items& items, bool on_own_lines,
                  const WriteItem& write_item) {
    text_ += brackets[0];
    indent_ += 2;
    for (const auto& item : items) {
      const bool first = &item == items.data();
      if (!first) text_ += ',';
      if (!first && !on_own_lines) text_ += ' ';
      if (on_own_lines) start_line();
      write_item(item);
      if (text_.size() < kPiece) continue;
      sink_(text_);
      text_.clear();
    }
    indent_ -= 2;
    if (on_own_lines) start_line();
    text_ += brackets[1];
  }

  void start_line() { (text_ += '\n').append(indent_, ' '); }

  FunctionRef<void(std::string_view)> sink_;
  std::string text_;
  std::size_t indent_ = 0;
};

}  // namespace

Json Json::parse(std::string_view text) {
  try {
    return Builder(text, true).run();
  } catch (const DataError&) {
    return Builder(text, false).run();  // throws again, with the right place
  }
}

std::string Json::dump() const {
  std::string text;
  Writer([&](std::string_view piece) { text += piece; }).write_document(*this);
  return text;
}

void io::dump_object(std::span<const BorrowedMember> members,
                     FunctionRef<void(std::string_view)> write) {
  Writer(write).write_document(members);
}

}  // namespace covey

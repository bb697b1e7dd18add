// JSON to and from text. Only this file sees nlohmann/json, which is slow to compile.
#include <fast_float/fast_float.h>
#include <fmt/compile.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/require.h"
#include "covey/json.h"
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

/// Reads the rest of an array that holds nothing but numbers, and moves `at` to its bracket. The
/// parser takes ten times as long over each. With any other array, nothing is read.
Json::Numbers take_numbers(const char*& at, const char* end) {
  const auto skip_space = [&](const char* from) {
    return std::find_if(from, end, [](char c) { return c != ' ' && c != '\n'; });
  };
  const auto is_digit = [&](const char* from) {
    return from < end && *from >= '0' && *from <= '9';
  };
  Json::Numbers numbers;
  for (const char* next = skip_space(at); next != end; next = skip_space(next + 1)) {
    const char* digits = next + (*next == '-');
    if (!is_digit(digits) || (*digits == '0' && is_digit(digits + 1))) break;
    next = fast_float::from_chars(next, end, numbers.emplace_back(NAN)).ptr;
    if (!std::isfinite(numbers.back()) || !is_digit(next - 1) || next == end) break;
    if (*next == ']') {
      at = next;
      return numbers;
    }
    if (*next != ',') break;
  }
  return {};
}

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
    return open(skips_ ? take_numbers(at_, end_) : Json::Numbers());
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
  Json root_;
  std::vector<Json> open_;
};

class Writer {
 public:
  std::string take() { return std::move(text_); }

  void write(const Json& json) {
    std::visit([this](const auto& value) { write_value(value); }, json.value());
  }

 private:
  void write_value(std::monostate /*null*/) { text_ += "null"; }
  void write_value(bool truth) { text_ += truth ? "true" : "false"; }

  void write_value(double number) {
    if (std::isnan(number)) {
      text_ += "null";
    } else if (std::isinf(number)) {
      text_ += number > 0 ? "\"inf\"" : "\"-inf\"";
    } else if (number == 0 && std::signbit(number)) {
      text_ += "-0.0";  // "-0" would be read as the integer 0
    } else {
      char digits[32];
      text_.append(digits, fmt::format_to(digits, FMT_COMPILE("{}"), number));
    }
  }

  void write_value(const std::string& text) {
    text_ += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  void write_value(const Json::Numbers& numbers) {
    write_list("[]", numbers, false, [&](double number) { write_value(number); });
  }

  void write_value(const Json::Array& items) {
    const bool flat = std::ranges::all_of(
        items, [](const Json& item) { return std::holds_alternative<std::string>(item.value()); });
    write_list("[]", items, !flat, [&](const Json& item) { write(item); });
  }

  void write_value(const Json::Object& members) {
    write_list("{}", members, !members.empty(), [&](const auto& member) {
      write_value(member.first);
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
      if (&item != items.data()) text_ += on_own_lines ? "," : ", ";
      if (on_own_lines) start_line();
      write_item(item);
    }
    indent_ -= 2;
    if (on_own_lines) start_line();
    text_ += brackets[1];
  }

  void start_line() { text_.append("\n").append(indent_, ' '); }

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
  Writer writer;
  writer.write(*this);
  return writer.take() + '\n';
}

}  // namespace covey

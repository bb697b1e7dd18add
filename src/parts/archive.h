// Values as bytes, exactly, for tasks, their results and checkpoints.
#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/require.h"
#include "covey/markov_chain.h"
#include "covey/matrix.h"

namespace covey::parts {

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// Writes or reads. A struct takes part by a function `fields(Archive&, T&)` that passes its
/// members to the archive, and so describes both directions at once.
class Archive {
 public:
  Archive() = default;
  explicit Archive(std::string_view bytes) : input_(bytes) {}

  template <class... T>
  void operator()(T&... values) {
    (transfer(values), ...);
  }

  std::string take() && { return std::move(output_); }

 private:
  void transfer_bytes(void* bytes, std::size_t count) {
    if (count == 0) return;
    if (!input_) {
      output_.append(static_cast<const char*>(bytes), count);
      return;
    }
    check(count <= input_->size());
    std::memcpy(bytes, input_->data(), count);
    input_->remove_prefix(count);
  }

  static void check(bool sound) {
    require<Error>(sound, "a message is damaged, or comes from another version of covey");
  }

  template <class T>
  void transfer(T& value) {
    if constexpr (Scalar<T>) {
      transfer_bytes(&value, sizeof(T));
    } else if constexpr (!std::is_empty_v<T>) {
      fields(*this, value);
    }
  }

  template <class List>
  void transfer_list(List& list) {
    std::uint64_t size = list.size();
    transfer(size);
    if (input_) {
      check(size <= input_->size());
      list.resize(size);
    }
    if constexpr (Scalar<typename List::value_type>) {
      transfer_bytes(list.data(), size * sizeof(list[0]));
    } else {
      for (auto& item : list) transfer(item);
    }
  }
  void transfer(std::string& text) { transfer_list(text); }
  template <class T>
  void transfer(std::vector<T>& list) {
    transfer_list(list);
  }

  void transfer(Matrix<double>& matrix) {
    Index rows = matrix.rows(), cols = matrix.cols();
    (*this)(rows, cols);
    if (input_) {
      check(rows >= 0 && cols >= 0 && (cols == 0 || rows <= std::ssize(*input_) / cols));
      matrix = Matrix<double>(rows, cols);
    }
    transfer_bytes(matrix.data(), matrix.size() * sizeof(double));
  }

  void transfer(Transitions& transitions);

  template <class T>
  void transfer(std::optional<T>& value) {
    bool present = value.has_value();
    transfer(present);
    if (present) transfer(input_ ? value.emplace() : *value);
  }

  template <class... T>
  void transfer(std::variant<T...>& value) {
    std::size_t index = value.index();
    transfer(index);
    check(index < sizeof...(T));
    std::size_t place = 0;
    if (input_) ((place++ == index ? void(value.template emplace<T>()) : void()), ...);
    std::visit([this](auto& held) { transfer(held); }, value);
  }

  std::optional<std::string_view> input_;
  std::string output_;
};

template <class T>
std::string to_bytes(const T& value) {
  Archive archive;
  archive(const_cast<T&>(value));  // writing changes nothing
  return std::move(archive).take();
}

template <class T>
T from_bytes(std::string_view bytes) {
  T value{};
  Archive archive(bytes);
  archive(value);
  return value;
}

}  // namespace covey::parts

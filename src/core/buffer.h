#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

#include "covey/matrix.h"

namespace covey {

/// Memory aligned for any vector load. Throws std::bad_alloc.
void* allocate_aligned(std::size_t bytes);
void free_aligned(void* memory);

/// An aligned array that is not zeroed, so the threads that fill it also take its page faults.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(Index size)
      : data_(static_cast<T*>(allocate_aligned(size * sizeof(T)))), size_(size) {}
  Buffer(Index size, T fill) : Buffer(size) { std::fill_n(data(), size, fill); }

  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  Index size() const { return data_ ? size_ : 0; }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }
  T* begin() { return data(); }
  T* end() { return data() + size(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }

 private:
  struct Free {
    void operator()(T* data) const { free_aligned(data); }
  };
  std::unique_ptr<T, Free> data_;
  Index size_ = 0;
};

}  // namespace covey

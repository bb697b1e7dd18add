#pragma once

#include <mutex>
#include <optional>

namespace covey::hmm {

/// A value that is made by the first thread to ask for it. Most calls need few of a model's forms.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace covey::hmm

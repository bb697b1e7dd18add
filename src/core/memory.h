#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace covey {

/// The least of the free memory, a container's limit, `ulimit -v` and `ulimit -d`.
double available_bytes();

/// Throws `DataError` if `bytes` are more than this process can still take, rather than let the
/// system kill it later. The message reads: "`what` needs 18.3 GiB, but ...; `advice`".
void check_memory(double bytes, std::string_view what, std::string_view advice);

/// For memory that has not been touched yet. Faulting in small pages costs more than filling them.
void prefer_huge_pages(void* memory, std::size_t bytes);

/// An empty vector with room for `count` values in such pages.
template <class T>
std::vector<T> large_room(std::size_t count) {
  std::vector<T> values;
  values.reserve(count);
  prefer_huge_pages(values.data(), count * sizeof(T));
  return values;
}

/// The same, filled.
template <class T>
std::vector<T> large_vector(std::size_t count, const T& value = {}) {
  std::vector<T> values = large_room<T>(count);
  values.assign(count, value);
  return values;
}

}  // namespace covey

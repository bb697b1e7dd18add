// Loops over vectors and register tiles.
#if defined(COVEY_KERNELS_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_TILES_INL_H
#undef COVEY_KERNELS_TILES_INL_H
#else
#define COVEY_KERNELS_TILES_INL_H
#endif

#include <span>
#include <type_traits>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// Calls `body(i, values)` for each vector of `values`, the last one filled up with zeros.
template <class T, class Body>
HWY_INLINE void for_vectors(std::span<const T> values, const Body& body) {
  const Index count = std::ssize(values);
  Index i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) body(i, load(values.data() + i));
  if (i < count) body(i, load_first(Tag<T>(), values.data() + i, count - i));
}

/// Calls `body(size, first)` for tiles of at most `kMost` that cover [0, count). `size` is a
/// compile-time constant.
template <int kMost, class Body>
HWY_INLINE void for_tiles(Index count, const Body& body, Index first = 0) {
  for (; first + kMost <= count; first += kMost) body(std::integral_constant<int, kMost>(), first);
  if constexpr (kMost > 1) for_tiles<kMost - 1>(count, body, first);
}

/// The same with tiles of nearly one size, where a small last one would wait on its own latency.
template <int kMost, class Body>
HWY_INLINE void for_even_tiles(Index count, const Body& body) {
  for (Index first = 0, left = (count + kMost - 1) / kMost; left > 0; --left) {
    const Index size = left == 1 ? count - first : (count - first) / left;
    for_tiles<kMost>(first + size, body, first);
    first += size;
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

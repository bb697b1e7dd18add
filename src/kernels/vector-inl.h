// Vector helpers for all kernels, compiled once for each target.
#if defined(COVEY_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_VECTOR_INL_H
#undef COVEY_KERNELS_VECTOR_INL_H
#else
#define COVEY_KERNELS_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include "covey/matrix.h"

// Loops over a register tile must be unrolled, or the tile lives in memory.
#define COVEY_UNROLL _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
constexpr Index kLanes = hn::MaxLanes(Tag<T>());

static_assert(!HWY_ARCH_ARM_A64 || HWY_TARGET < HWY_EMU128, "NEON is not the target");

/// Vector registers: size register tiles from this, or they spill on AVX2.
constexpr int kRegisters = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

template <class T>
HWY_INLINE Vec<T> load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}

template <class T>
HWY_INLINE void store(Vec<T> value, T* to) {
  hn::StoreU(value, Tag<T>(), to);
}

template <class T>
HWY_INLINE Vec<T> broadcast(T value) {
  return hn::Set(Tag<T>(), value);
}

/// The first `count` lanes of `tag` from memory, then zeros. Reads nothing beyond them.
template <class D>
HWY_INLINE hn::Vec<D> load_first(D tag, const hn::TFromD<D>* from, Index count) {
#if HWY_TARGET <= HWY_AVX2
  return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
#else
  hn::TFromD<D> lanes[hn::MaxLanes(D())] = {};
  for (Index i = 0; i < count && i < Index{hn::MaxLanes(D())}; ++i) lanes[i] = from[i];
  return hn::LoadU(tag, lanes);
#endif
}

/// Stores the first `count` lanes. Touches nothing beyond them.
template <class D>
HWY_INLINE void store_first(D tag, hn::Vec<D> value, hn::TFromD<D>* to, Index count) {
#if HWY_TARGET <= HWY_AVX2
  hn::BlendedStore(value, hn::FirstN(tag, count), tag, to);
#else
  hn::TFromD<D> lanes[hn::MaxLanes(D())];
  hn::StoreU(value, tag, lanes);
  for (Index i = 0; i < count && i < Index{hn::MaxLanes(D())}; ++i) to[i] = lanes[i];
#endif
}

template <class V>
HWY_INLINE hn::TFromV<V> sum_of_lanes(V value) {
  return hn::GetLane(hn::SumOfLanes(hn::DFromV<V>(), value));
}

template <class V>
HWY_INLINE hn::TFromV<V> min_of_lanes(V value) {
  return hn::GetLane(hn::MinOfLanes(hn::DFromV<V>(), value));
}

template <class V>
HWY_INLINE hn::TFromV<V> max_of_lanes(V value) {
  return hn::GetLane(hn::MaxOfLanes(hn::DFromV<V>(), value));
}

/// One vector of doubles from floats or doubles.
HWY_INLINE Vec<double> load_as_double(const double* from) { return load(from); }
HWY_INLINE Vec<double> load_as_double(const float* from) {
  return hn::PromoteTo(Tag<double>(), hn::LoadU(hn::Rebind<float, Tag<double>>(), from));
}

/// The same for the first `count` lanes, then zeros.
HWY_INLINE Vec<double> load_as_double(const double* from, Index count) {
  return load_first(Tag<double>(), from, count);
}
HWY_INLINE Vec<double> load_as_double(const float* from, Index count) {
  return hn::PromoteTo(Tag<double>(), load_first(hn::Rebind<float, Tag<double>>(), from, count));
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

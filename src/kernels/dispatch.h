// Include this first in a kernel source file, before any Highway header.
#pragma once

#include <type_traits>

#include "covey/execution.h"

// Only these targets are compiled. All have vectors of a size known at compile time, so kernels may
// keep arrays of them. A file with int8 dot products defines HWY_WANT_AVX3_DL above this include.
#define COVEY_TARGETS (HWY_SCALAR | HWY_EMU128 | HWY_AVX2 | HWY_AVX3)
#ifdef __aarch64__
// Every such CPU has NEON, whose targets go by other names in each release of Highway.
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#elif defined(HWY_WANT_AVX3_DL)
#define HWY_DISABLED_TARGETS (~(COVEY_TARGETS | HWY_AVX3_DL))
#else
#define HWY_DISABLED_TARGETS (~COVEY_TARGETS)
#endif

namespace covey::kernels {

/// The entry for the active instruction set, or the nearest slower one that was compiled.
template <class Function>
Function* choose(Function* baseline, std::type_identity_t<Function*> avx2,
                 std::type_identity_t<Function*> avx512, std::type_identity_t<Function*> vnni) {
  const InstructionSet set = instruction_set();
  if (set >= InstructionSet::avx512_vnni && vnni != nullptr) return vnni;
  if (set >= InstructionSet::avx512 && avx512 != nullptr) return avx512;
  if (set >= InstructionSet::avx2 && avx2 != nullptr) return avx2;
  return baseline;
}

}  // namespace covey::kernels

/// The active target's version of a function in HWY_NAMESPACE. Unlike HWY_EXPORT it takes
/// templates: `COVEY_DISPATCH(sum<T>)(values, count)`.
#define COVEY_DISPATCH(FUNCTION)                                                      \
  ::covey::kernels::choose(&HWY_STATIC_DISPATCH(FUNCTION), HWY_CHOOSE_AVX2(FUNCTION), \
                           HWY_CHOOSE_AVX3(FUNCTION), HWY_CHOOSE_AVX3_DL(FUNCTION))

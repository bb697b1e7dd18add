#include <hwy/base.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "core/require.h"
#include "covey/execution.h"

namespace covey {
namespace {

constexpr std::array<std::string_view, 4> kNames = {HWY_ARCH_ARM_A64 ? "neon" : "baseline", "avx2",
                                                    "avx512", "avx512_vnni"};

InstructionSet initial_instruction_set() {
  const InstructionSet best = supported_instruction_sets().back();
  const char* limit = std::getenv("COVEY_SIMD");
  if (limit == nullptr || *limit == '\0') return best;
  if (std::string_view(limit) == "baseline") return InstructionSet::baseline;
  const auto* found = std::ranges::find(kNames, limit);
  require<ParameterError>(found != kNames.end(),
                          "COVEY_SIMD is '{}'; expected baseline, avx2, avx512 or avx512_vnni",
                          limit);
  return std::min(best, static_cast<InstructionSet>(found - kNames.begin()));
}

std::atomic<InstructionSet>& active() {
  static std::atomic<InstructionSet> set = initial_instruction_set();
  return set;
}

}  // namespace

std::string_view name(InstructionSet set) { return kNames.at(static_cast<std::size_t>(set)); }

std::vector<InstructionSet> supported_instruction_sets() {
  std::vector<InstructionSet> sets = {InstructionSet::baseline};
#if HWY_ARCH_X86
  // hwy::SupportedTargets would be the only use of Highway's shared library, and version 1.0 of
  // that calibrates a timer when it is loaded, which takes half the time of a small command.
  __builtin_cpu_init();
#define COVEY_HAS(FEATURE) __builtin_cpu_supports(FEATURE)
  if (!(COVEY_HAS("avx2") && COVEY_HAS("fma") && COVEY_HAS("bmi2") && COVEY_HAS("aes") &&
        COVEY_HAS("pclmul"))) {
    return sets;
  }
  sets.push_back(InstructionSet::avx2);
  if (!(COVEY_HAS("avx512vl") && COVEY_HAS("avx512dq") && COVEY_HAS("avx512bw"))) return sets;
  sets.push_back(InstructionSet::avx512);
  if (COVEY_HAS("avx512vnni") && COVEY_HAS("avx512vbmi2") && COVEY_HAS("avx512bitalg") &&
      COVEY_HAS("avx512vpopcntdq") && COVEY_HAS("vpclmulqdq") && COVEY_HAS("gfni")) {
    sets.push_back(InstructionSet::avx512_vnni);
  }
#endif
  return sets;
}

InstructionSet instruction_set() { return active().load(std::memory_order_relaxed); }

void use_instruction_set(InstructionSet set) {
  require<ParameterError>(set <= supported_instruction_sets().back(), "this CPU cannot run {}",
                          name(set));
  active() = set;
}

}  // namespace covey

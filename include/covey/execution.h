#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "covey/matrix.h"

namespace covey {

struct Progress {
  std::string_view stage;  ///< such as "seeding" or "iterating"
  Index done = 0;
  Index total = 0;  ///< an upper limit, which a fit that converges does not reach; 0 if unknown
};

/// How a call runs. Nothing here changes its result.
struct Execution {
  /// 0 means `default_thread_count()`. A forked child of a process that has used covey's threads
  /// runs on one.
  int n_threads = 0;
  /// Called on the calling thread, about 20 times a second. Return false to throw `Interrupted`.
  std::function<bool(const Progress&)> on_progress{};
};

/// The CPUs that this process may use, capped by OMP_NUM_THREADS.
int default_thread_count();

/// From slowest to fastest. On Arm, `baseline` is NEON.
enum class InstructionSet { baseline, avx2, avx512, avx512_vnni };

std::string_view name(InstructionSet set);

/// What this CPU can run, slowest first.
std::vector<InstructionSet> supported_instruction_sets();

/// What the kernels use: the fastest supported set that is no faster than the environment variable
/// COVEY_SIMD, which takes the enumerators' names.
InstructionSet instruction_set();

/// Holds the whole process to `set`, for tests and benchmarks. No other call may be running.
void use_instruction_set(InstructionSet set);

}  // namespace covey

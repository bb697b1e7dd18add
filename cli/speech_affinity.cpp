// libsoxr may bring in libgomp. Where OMP_PROC_BIND or OMP_PLACES is set, that pins the process to
// one CPU as it loads, and every command would run on one thread. This undoes it.
#ifdef __linux__
#include <sched.h>

namespace {

cpu_set_t allowed;

void remember() { sched_getaffinity(0, sizeof(allowed), &allowed); }

/// Runs before any library's initialiser.
[[gnu::used, gnu::section(".preinit_array")]] void (*const before_libraries)() = remember;

[[gnu::constructor]] void restore() {
  if (CPU_COUNT(&allowed) > 0) sched_setaffinity(0, sizeof(allowed), &allowed);
}

}  // namespace
#endif

#include "core/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <string>

#include "core/require.h"

namespace covey {
namespace {

constexpr double kGibibyte = 0x1p30;

}  // namespace

double available_bytes() {
  double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  double value = 0;
  std::ifstream memory("/proc/meminfo");
  for (std::string word; memory >> word;) {
    if (word == "MemAvailable:" && memory >> value) bytes = value * 1024;
  }
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> value) bytes = std::min(bytes, value);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0)
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  return bytes;
}

void check_memory(double bytes, std::string_view what, std::string_view advice) {
  if (bytes < kGibibyte / 16) return;  // asking would take longer than a small fit
  const double available = available_bytes();
  require<DataError>(bytes <= available, "{} needs {:.1f} GiB, but {:.1f} GiB is available; {}",
                     what, bytes / kGibibyte, available / kGibibyte, advice);
}

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, memory, bytes) != nullptr) {
    madvise(memory, bytes, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace covey

#include "heap.h"

#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "core/memory.h"

namespace covey::cli {

void prepare_heap() {
#ifdef __GLIBC__
  constexpr int kStart = 16 << 20;
  constexpr int kSmallRun = 1 << 20;  // which is quicker on small pages
  // The limits at which glibc arrives by itself, once it has seen large blocks freed.
  mallopt(M_MMAP_THRESHOLD, 2 * kStart);
  mallopt(M_TRIM_THRESHOLD, 4 * kStart);
  if (char* const start = static_cast<char*>(std::malloc(kStart))) {
    prefer_huge_pages(start + kSmallRun, kStart - kSmallRun);
    std::free(start);
  }
#endif
}

}  // namespace covey::cli

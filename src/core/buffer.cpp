#include "core/buffer.h"

#include <new>

#include "core/memory.h"

namespace covey {

void* allocate_aligned(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const bool huge = bytes >= kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : kCacheLine, std::max(bytes, kCacheLine)) != 0) {
    throw std::bad_alloc();
  }
  if (huge) prefer_huge_pages(memory, bytes);
  return memory;
}

}  // namespace covey

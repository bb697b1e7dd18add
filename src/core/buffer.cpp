#include "core/buffer.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

#include "core/memory.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace covey {

// Not posix_memalign: glibc's leaves crumbs beside a freed block, which is then too small for the
// same request, so that a loop keeps faulting fresh pages in.
void* allocate_aligned(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  if (bytes > PTRDIFF_MAX - alignment) throw std::bad_alloc();
  auto* block = static_cast<char*>(std::malloc(bytes + alignment));
  if (block == nullptr) throw std::bad_alloc();
  // malloc aligns to 8 bytes at least, so the gap has room for its own size.
  const std::size_t gap = alignment - reinterpret_cast<std::uintptr_t>(block) % alignment;
  char* memory = block + gap;
  std::memcpy(memory - sizeof(gap), &gap, sizeof(gap));
  if (alignment == kHugePage) prefer_huge_pages(memory, bytes);
#ifdef __SANITIZE_ADDRESS__
  ASAN_POISON_MEMORY_REGION(memory + bytes, alignment - gap);
#endif
  return memory;
}

void free_aligned(void* memory) {
  std::size_t gap = 0;
  std::memcpy(&gap, static_cast<char*>(memory) - sizeof(gap), sizeof(gap));
  std::free(static_cast<char*>(memory) - gap);
}

}  // namespace covey

#include "io/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <filesystem>

namespace covey::io {

Descriptor scratch_file() {
  std::string path = std::filesystem::temp_directory_path() / "covey-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  check_system(file.get() >= 0, "create", kScratchName);
  unlink(path.c_str());
  return file;
}

// A page that the file lacks, or that the disk has no room for, would end the process by SIGBUS.

Mapping::Mapping(const Descriptor& file, Index offset, Index bytes, std::string_view name) {
  require<DataError>(offset + bytes <= lseek(file.get(), 0, SEEK_END),
                     "{} is truncated: it is too short for its values", name);
  map(file, offset, bytes, PROT_READ, name);
}

Mapping::Mapping(Index bytes) {
  const Descriptor file = scratch_file();
  errno = posix_fallocate(file.get(), 0, bytes);
  check_system(errno == 0, "write", kScratchName);
  map(file, 0, bytes, PROT_READ | PROT_WRITE, kScratchName);
}

Mapping::~Mapping() { munmap(pages_.data(), pages_.size()); }

void Mapping::map(const Descriptor& file, Index offset, Index bytes, int protection,
                  std::string_view name) {
  skipped_ = offset % sysconf(_SC_PAGESIZE);
  const auto size = static_cast<std::size_t>(skipped_ + bytes);
  void* start = mmap(nullptr, size, protection, MAP_SHARED, file.get(), offset - skipped_);
  check_system(start != MAP_FAILED, "map", name);
  pages_ = {static_cast<char*>(start), size};
}

}  // namespace covey::io

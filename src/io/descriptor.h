#pragma once

#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "core/require.h"

namespace covey::io {

/// Unless `succeeded`, throws "cannot `action` `name`" with the reason that errno gives.
inline void check_system(bool succeeded, std::string_view action, std::string_view name) {
  if (!succeeded) fail<DataError>("cannot {} {}: {}", action, name, std::strerror(errno));
}

/// Owns a file descriptor, or -1.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

  /// Fills `buffer` as far as the file goes, and returns the count of bytes.
  ssize_t read_at(off_t offset, std::span<char> buffer, std::string_view name) const {
    ssize_t done = 0;
    for (ssize_t count = -1; count != 0 && done < std::ssize(buffer);) {
      count = pread(number_, buffer.data() + done, buffer.size() - done, offset + done);
      check_system(count >= 0 || errno == EINTR, "read", name);
      if (count > 0) done += count;
    }
    return done;
  }

  void write_all(std::string_view bytes, std::string_view name) const {
    while (!bytes.empty()) {
      const ssize_t written = write(number_, bytes.data(), bytes.size());
      check_system(written >= 0 || errno == EINTR, "write", name);
      if (written > 0) bytes.remove_prefix(written);
    }
  }

 private:
  int number_;
};

struct CloseGzip {
  void operator()(gzFile file) const { gzclose(file); }
};
using GzipStream = std::unique_ptr<gzFile_s, CloseGzip>;

/// Takes over `file`.
inline GzipStream open_gzip(Descriptor file, const char* mode) {
  GzipStream stream(gzdopen(file.get(), mode));
  if (!stream) throw std::bad_alloc();
  file.release();
  gzbuffer(stream.get(), 1 << 16);
  return stream;
}

}  // namespace covey::io

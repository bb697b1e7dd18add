#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "covey/files.h"
#include "io/mapping.h"

namespace covey {
namespace {

using io::check_system;
using io::Descriptor;
using io::kScratchName;
using io::scratch_file;

constexpr Index kChunk = 1 << 16;

Descriptor copy_of_pipe(const Descriptor& pipe, const std::string& name) {
  Descriptor copy = scratch_file();
  std::vector<char> chunk(kChunk);
  while (const ssize_t count = read(pipe.get(), chunk.data(), chunk.size())) {
    check_system(count > 0 || errno == EINTR, "read", name);
    if (count > 0) copy.write_all({chunk.data(), static_cast<std::size_t>(count)}, kScratchName);
  }
  return copy;
}

Descriptor copy_as_utf8(InputFile& file, const std::string& encoding) {
  const iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  require<ParameterError>(reinterpret_cast<std::intptr_t>(converter) != -1,
                          "the encoding '{}' is unknown; `iconv -l` lists them", encoding);
  const std::unique_ptr<void, int (*)(iconv_t)> closer(converter, iconv_close);
  Descriptor copy = scratch_file();
  std::vector<char> input(kChunk), output(16 * kChunk);
  std::size_t left = 0;  // the start of a character that the last chunk cut short
  Index offset = 0;
  while (const Index count = file.read(std::span(input).subspan(left))) {
    char* from = input.data();
    char* to = output.data();
    std::size_t room = output.size();
    left += count;
    const bool converted =
        iconv(converter, &from, &left, &to, &room) != SIZE_MAX || errno == EINVAL;
    offset += from - input.data();
    if (!converted) break;
    copy.write_all({output.data(), to}, kScratchName);
    std::memmove(input.data(), from, left);
  }
  require<DataError>(left == 0, "{} is not {} text at byte {}", file.name(), encoding, offset);
  return copy;
}

}  // namespace

struct InputFile::Stream {
  explicit Stream(Descriptor opened)
      : file(std::move(opened)), size(lseek(file.get(), 0, SEEK_END)) {
    lseek(file.get(), 0, SEEK_SET);
    char magic[2] = {};
    if (pread(file.get(), magic, 2, 0) == 2 && std::string_view(magic, 2) == "\x1F\x8B") {
      gzip = io::open_gzip(std::move(file), "r");
    }
  }

  Descriptor file;  // unless `gzip` has it. zlib would pass it through, but with a copy
  Index size;
  Index position = 0;  // in `file`
  io::GzipStream gzip;
};

InputFile::InputFile(const std::string& path, const std::string& encoding)
    : name_(path == "-" ? "standard input" : path) {
  Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  check_system(file.get() >= 0 && fstat(file.get(), &status) == 0, "open", name_);
  if (!S_ISREG(status.st_mode) || lseek(file.get(), 0, SEEK_CUR) != 0) {
    file = copy_of_pipe(file, name_);
  }
  stream_ = std::make_shared<Stream>(std::move(file));
  if (!encoding.empty()) stream_ = std::make_shared<Stream>(copy_as_utf8(*this, encoding));
}

InputFile InputFile::piece(std::string_view bytes, Index lines_before) const {
  Descriptor copy = scratch_file();
  copy.write_all(bytes, kScratchName);
  InputFile piece = *this;
  piece.stream_ = std::make_shared<Stream>(std::move(copy));
  piece.lines_before_ = lines_before;
  return piece;
}

Index InputFile::read(std::span<char> buffer) {
  if (!stream_->gzip) {
    const Index count = stream_->file.read_at(stream_->position, buffer, name_);
    stream_->position += count;
    return count;
  }
  const std::size_t count = gzfread(buffer.data(), 1, buffer.size(), stream_->gzip.get());
  int status = Z_OK;
  gzerror(stream_->gzip.get(), &status);
  check_system(status != Z_ERRNO, "read", name_);
  require<DataError>(status == Z_OK, "{} is a gzip file that is {}", name_,
                     status == Z_BUF_ERROR ? "cut short" : "damaged");
  return static_cast<Index>(count);
}

std::string InputFile::head(Index count) {
  rewind();
  std::string bytes;
  Index size = 0;
  while (size == std::ssize(bytes) && size < count) {
    // One byte beyond a plain file shows at once that it has ended.
    bytes.resize(std::min(count, std::max(stream_->size + 1, 2 * size + 1)));
    size += read(std::span(bytes).subspan(size));
  }
  bytes.resize(size);
  rewind();
  return bytes;
}

void InputFile::rewind() {
  stream_->position = 0;
  check_system(!stream_->gzip || gzrewind(stream_->gzip.get()) == 0, "read", name_);
}

Index InputFile::max_size() const {
  constexpr Index kBestDeflateRatio = 1032;
  return stream_->size * (stream_->gzip ? kBestDeflateRatio : 1);
}

double InputFile::share_read() const {
  const auto offset =
      static_cast<double>(stream_->gzip ? gzoffset(stream_->gzip.get()) : stream_->position);
  return std::clamp(offset / std::max<Index>(stream_->size, 1), 0.0, 1.0);
}

}  // namespace covey

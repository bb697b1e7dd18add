#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "covey/files.h"
#include "io/descriptor.h"
#include "io/text.h"

namespace covey {
namespace {

namespace fs = std::filesystem;
using io::check_system;
using io::Descriptor;

/// A link is written through, not replaced, even where its target does not exist yet.
fs::path link_target(fs::path path) {
  std::error_code ignored;
  for (int hops = 0; hops < 40 && fs::is_symlink(path, ignored); ++hops) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

bool is_standard_output(const struct stat& file) {
  struct stat output{};
  return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev &&
         output.st_ino == file.st_ino;
}

}  // namespace

struct OutputFile::State {
  ~State() {
    if (!temporary.empty()) unlink(temporary.c_str());
  }

  /// Has the disk start on what is written, so that `commit` has little left to wait for.
  void flush_ahead() {
#ifdef __linux__
    constexpr Index kStep = 1 << 20;
    const Index end = written / kStep * kStep;
    if (end > flushed) sync_file_range(file.get(), flushed, end - flushed, SYNC_FILE_RANGE_WRITE);
    flushed = end;
#endif
  }

  std::string path;
  std::string name;
  fs::path target;
  fs::path temporary;  // empty for what cannot be replaced, such as a pipe
  Descriptor file;
  io::GzipStream gzip;
  Index written = 0;
  Index flushed = 0;
};

OutputFile::OutputFile(const std::string& path) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.path = path;
  state.name = path == "-" ? "standard output" : path;
  struct stat status{};
  const bool exists = path != "-" && stat(path.c_str(), &status) == 0;
  if (path == "-" || (exists && path.starts_with("/dev/") && is_standard_output(status))) {
    state.file = Descriptor(dup(STDOUT_FILENO));
  } else if (exists && !S_ISREG(status.st_mode)) {
    state.file = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    check_system(!exists || access(path.c_str(), W_OK) == 0, "write", path);
    state.target = link_target(path);
    std::uint32_t mark = 0;
    check_system(getentropy(&mark, sizeof(mark)) == 0, "write", path);
    const fs::path temporary = state.target.parent_path() / fmt::format(".covey-{:08x}.part", mark);
    const mode_t mode = exists ? status.st_mode & 0777 : 0666;
    state.file = Descriptor(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (state.file.get() >= 0) state.temporary = temporary;
    if (state.file.get() >= 0 && exists) fchmod(state.file.get(), mode);
  }
  check_system(state.file.get() >= 0, "write", state.name);
  if (io::lower_case(path).ends_with(".gz")) {
    state.gzip = io::open_gzip(Descriptor(dup(state.file.get())), "w1");
  }
}

OutputFile::OutputFile(OutputFile&&) noexcept = default;
OutputFile::~OutputFile() = default;

const std::string& OutputFile::path() const { return state_->path; }

void OutputFile::write(std::string_view bytes) {
  State& state = *state_;
  if (state.gzip) {
    return check_system(gzfwrite(bytes.data(), 1, bytes.size(), state.gzip.get()) == bytes.size(),
                        "write", state.name);
  }
  state.file.write_all(bytes, state.name);
  state.written += std::ssize(bytes);
  if (!state.temporary.empty()) state.flush_ahead();
}

void OutputFile::commit() {
  State& state = *state_;
  if (state.gzip) check_system(gzclose(state.gzip.release()) == Z_OK, "write", state.name);
  if (state.temporary.empty()) return;
  check_system(fsync(state.file.get()) == 0, "write", state.name);
  check_system(rename(state.temporary.c_str(), state.target.c_str()) == 0, "write", state.name);
  state.temporary.clear();
}

}  // namespace covey

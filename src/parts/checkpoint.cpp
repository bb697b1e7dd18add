#include "parts/checkpoint.h"

#include <zlib.h>

#include <filesystem>

#include "covey/files.h"
#include "parts/archive.h"

namespace covey::parts {
namespace {

constexpr std::string_view kMagic = "covey checkpoint ";
/// Raise it when the state of a fit, or any `fields` that it holds, changes.
constexpr std::string_view kFirstLine = "covey checkpoint 1\n";

std::uint32_t checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

struct Header {
  std::uint32_t options = 0;
  std::uint32_t data = 0;
  std::uint32_t state = 0;
};

void fields(Archive& archive, Header& header) {
  archive(header.options, header.data, header.state);
}

}  // namespace

Checkpoint::Checkpoint(std::string path, std::string_view options, std::string_view data)
    : path_(std::move(path)), options_(checksum(options)), data_(checksum(data)) {
  require<ParameterError>(path_ != "-", "the checkpoint must be a file");
  if (is_wanted()) const OutputFile trial(path_);
}

std::optional<std::string> Checkpoint::load() const {
  std::error_code ignored;
  // An empty file is what mktemp leaves.
  if (!std::filesystem::is_regular_file(path_, ignored) || std::filesystem::is_empty(path_)) {
    return {};
  }
  const auto refuse_unless = [&](bool fine, std::string_view problem) {
    require<DataError>(fine, "{} {}; name another checkpoint, or delete it to start afresh", path_,
                       problem);
  };
  InputFile file(path_);
  require<DataError>(file.head(kMagic.size()) == kMagic,
                     "{} is not a checkpoint, and would be overwritten", path_);
  const std::string bytes = file.head(file.max_size());
  refuse_unless(bytes.starts_with(kFirstLine), "is from another version of covey");
  refuse_unless(bytes.size() > kFirstLine.size() + sizeof(Header), "is damaged");
  const auto header = from_bytes<Header>(std::string_view(bytes).substr(kFirstLine.size()));
  std::string state = bytes.substr(kFirstLine.size() + sizeof(Header));
  refuse_unless(header.state == checksum(state), "is damaged");
  refuse_unless(header.options == options_, "is of a fit with other options or another seed");
  refuse_unless(header.data == data_, "is of a fit to other data, or to data cut into other parts");
  return state;
}

void Checkpoint::offer(std::string state) {
  unsaved_ = std::move(state);
  if (Clock::now() >= due_) flush();
}

void Checkpoint::flush() {
  if (!is_wanted() || !unsaved_) return;
  const Clock::time_point start = Clock::now();
  OutputFile file(path_);
  file.write(std::string(kFirstLine) + to_bytes(Header{options_, data_, checksum(*unsaved_)}));
  file.write(*unsaved_);
  file.commit();
  unsaved_.reset();
  due_ = start + 20 * (Clock::now() - start);
}

}  // namespace covey::parts

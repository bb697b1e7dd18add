#include "covey/audio.h"

#include <sndfile.h>
#include <soxr.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <mutex>
#include <numeric>

#include "core/require.h"
#include "covey/files.h"
#include "speech/limits.h"

namespace covey {
namespace {

constexpr Index kMostBytes = Index{2} << 30;
constexpr Index kMostSamples = Index{1} << 29;
constexpr Index kChunk = 1 << 13;
/// A program that writes to a pipe cannot know the length, and puts a huge one in the header.
constexpr unsigned kUnknownLength = 0x7F000000;

using SoundFile = std::unique_ptr<SNDFILE, int (*)(SNDFILE*)>;

struct Bytes {
  std::string content;
  sf_count_t position = 0;
  sf_count_t last_read = 0;  ///< where it started

  static Bytes& of(void* self) { return *static_cast<Bytes*>(self); }
  static sf_count_t size(void* self) { return std::ssize(of(self).content); }
  static sf_count_t tell(void* self) { return of(self).position; }

  static sf_count_t seek(sf_count_t offset, int whence, void* self) {
    const sf_count_t origin = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? tell(self) : size(self);
    if (offset < -origin || offset > SF_COUNT_MAX - origin) return -1;
    return of(self).position = origin + offset;
  }

  static sf_count_t read(void* to, sf_count_t count, void* self) {
    of(self).last_read = tell(self);
    count = std::min(count, size(self) - tell(self));
    if (count <= 0) return 0;
    std::memcpy(to, of(self).content.data() + tell(self), count);
    of(self).position += count;
    return count;
  }
};

SoundFile open_sound(Bytes& bytes, SF_INFO& info, const std::string& name) {
  static std::mutex mutex;  // libsndfile keeps the outcome of an open in a global
  const std::scoped_lock lock(mutex);
  SF_VIRTUAL_IO io{Bytes::size, Bytes::seek, Bytes::read, nullptr, Bytes::tell};
  SoundFile file(sf_open_virtual(&io, SFM_READ, &info, &bytes), sf_close);
  if (file) return file;
  require<DataError>(sf_error(nullptr) != SF_ERR_UNRECOGNISED_FORMAT,
                     "{} is not audio, or its header is damaged; expected WAV or FLAC", name);
  fail<DataError>("{} has a damaged header: {}", name, sf_strerror(nullptr));
}

/// How much the file lacks of the WAV or AIFF chunk that holds its samples. libsndfile itself reads
/// what is there, and fills up a block of compressed samples.
Index missing_bytes(SNDFILE* file, const Bytes& bytes) {
  for (SF_CHUNK_INFO chunk : {SF_CHUNK_INFO{"data", 4, 0, nullptr}, {"SSND", 4, 0, nullptr}}) {
    const SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(file, &chunk);
    if (found == nullptr || sf_get_chunk_size(found, &chunk) != 0) continue;
    const Index promised = chunk.datalen;
    if (promised == 0 || promised >= kUnknownLength) return 0;
    char first = 0;  // reading it shows where the chunk starts
    chunk.data = &first;
    chunk.datalen = 1;
    if (sf_get_chunk_data(found, &chunk) != 0) return 0;
    return std::max<Index>(bytes.last_read + promised - std::ssize(bytes.content), 0);
  }
  return 0;
}

}  // namespace

Audio read_audio(const std::string& path) {
  InputFile input(path);
  const std::string& name = input.name();
  Bytes bytes{input.head(std::min(input.max_size(), kMostBytes) + 1)};
  require<DataError>(!bytes.content.empty(), "{} is empty: it has 0 bytes", name);
  require<DataError>(std::ssize(bytes.content) <= kMostBytes, "{} is over the limit of 2 GB", name);
  SF_INFO info{};
  const SoundFile file = open_sound(bytes, info, name);

  Audio audio{{}, info.samplerate, name};
  std::vector<float>& samples = audio.samples;
  samples.reserve(std::clamp<Index>(info.frames, 0, 4 * std::ssize(bytes.content)));
  const Index channels = info.channels;
  std::vector<float> chunk(kChunk);
  int error = SF_ERR_NO_ERROR;
  while (error == SF_ERR_NO_ERROR) {
    const Index count = sf_readf_float(file.get(), chunk.data(), kChunk / channels);
    error = sf_error(file.get());
    if (count <= 0) break;
    for (Index i = 0; channels > 1 && i < count; ++i) {
      const float* frame = &chunk[i * channels];
      chunk[i] = std::accumulate(frame, frame + channels, 0.0F) / static_cast<float>(channels);
    }
    samples.insert(samples.end(), chunk.begin(), chunk.begin() + count);
    require<DataError>(std::ssize(samples) <= kMostSamples, "{} is over the limit of 2^29 samples",
                       name);
  }
  const double rate = info.samplerate;
  require<DataError>(error == SF_ERR_NO_ERROR, "{} is damaged or cut short by {:.3f} s: {}", name,
                     samples.size() / rate, sf_strerror(file.get()));
  const bool counted =
      (info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC && info.frames != SF_COUNT_MAX;
  require<DataError>(!counted || std::ssize(samples) >= info.frames,
                     "{} is cut short at {:.3f} s; its header promises {:.3f} s", name,
                     samples.size() / rate, info.frames / rate);
  const Index missing = missing_bytes(file.get(), bytes);
  require<DataError>(missing == 0, "{} is cut short at {:.3f} s; its header promises {} more bytes",
                     name, samples.size() / rate, missing);
  return audio;
}

Audio resample(const Audio& audio, int sample_rate) {
  speech::check_sample_rate<DataError>(audio.sample_rate, audio.name);
  speech::check_sample_rate<ParameterError>(sample_rate, "the result");
  if (sample_rate == audio.sample_rate || audio.samples.empty()) {
    return {audio.samples, sample_rate, audio.name};
  }
  const Index count =
      std::llround(static_cast<double>(audio.samples.size()) * sample_rate / audio.sample_rate);
  require<DataError>(count <= kMostSamples, "{} would be over the limit of 2^29 samples at {} Hz",
                     audio.name, sample_rate);
  Audio result{std::vector<float>(count + 1), sample_rate, audio.name};
  const soxr_error_t error =
      soxr_oneshot(audio.sample_rate, sample_rate, 1, audio.samples.data(), audio.samples.size(),
                   nullptr, result.samples.data(), count + 1, nullptr, nullptr, nullptr, nullptr);
  if (error != nullptr) fail<DataError>("{} cannot be resampled: {}", audio.name, error);
  result.samples.resize(count);
  return result;
}

}  // namespace covey

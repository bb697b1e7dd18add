#include "speech/recordings.h"

#include <cmath>
#include <filesystem>
#include <mutex>
#include <numeric>

#include "covey/table.h"
#include "io/text.h"

namespace covey {
namespace speech {
namespace {

constexpr Index kMostProblemsShown = 10;

/// Whether the level stays within 2 dB, from one tenth of a second to any other, for half a second
/// or more. No word does.
bool is_steady(const Spectrogram& spectrogram, double step) {
  const auto width = std::max<Index>(1, std::lround(0.1 / step));
  std::vector<float> blocks;
  for (Index t = 0; t + width <= spectrogram.n_frames(); t += width) {
    blocks.push_back(std::reduce(&spectrogram.levels[t], &spectrogram.levels[t] + width));
  }
  return blocks.size() >= 5 && std::ranges::max(blocks) < 1.6F * std::ranges::min(blocks);
}

}  // namespace

Spectrogram analyze_speech(const FrontEnd& front_end, const Audio& audio, Index least_frames,
                           const Executor& executor) {
  check_sample_rate<DataError>(audio.sample_rate, audio.name);
  require<DataError>(audio.sample_rate >= front_end.sample_rate(),
                     "{} is sampled at {} Hz, so it lacks frequencies that a model of {} Hz uses; "
                     "train with a sample rate of {}",
                     audio.name, audio.sample_rate, front_end.sample_rate(), audio.sample_rate);
  Spectrogram spectrogram = front_end.analyze(audio, executor);
  const double seconds = static_cast<double>(audio.samples.size()) / audio.sample_rate;
  require<DataError>(spectrogram.n_frames() >= least_frames,
                     "{} is too short: it ends at {:.3f} s; a word takes at least {:.3f} s",
                     audio.name, seconds, least_frames * front_end.step());
  require<DataError>(!is_steady(spectrogram, front_end.step()),
                     "{} is silent but for a steady noise, from its start to its end at {:.3f} s",
                     audio.name, seconds);
  return spectrogram;
}

void for_each_recording(std::span<const Recording> recordings, const Executor& executor,
                        FunctionRef<void(Index, const Audio&)> body) {
  std::vector<std::string> problems(recordings.size());
  std::atomic<Index> done = 0;
  executor.for_each(std::ssize(recordings), [&](Index i) {
    const Recording& recording = recordings[i];
    try {
      recording.audio ? body(i, *recording.audio) : body(i, read_audio(recording.path));
    } catch (const DataError& error) {
      problems[i] = error.what();
    }
    executor.report({"listening", ++done, std::ssize(recordings)});
  });
  const Index count = std::ssize(problems) - std::ranges::count(problems, "");
  if (count == 0) return;
  std::vector<std::string> lines;
  if (count > 1) lines = {fmt::format("{} recordings cannot be used:", io::with_commas(count))};
  for (Index i = 0; i < std::ssize(problems) && std::ssize(lines) <= kMostProblemsShown; ++i) {
    const auto& locate = recordings[i].locate;
    if (!problems[i].empty()) lines.push_back((locate ? locate() + ": " : "") + problems[i]);
  }
  if (count > kMostProblemsShown) lines.emplace_back("...");
  throw DataError(io::join(lines, "\n  "));
}

void require_words(std::span<const Recording> recordings) {
  require<DataError>(!recordings.empty(), "there are no recordings");
  for (Index i = 0; i < std::ssize(recordings); ++i) {
    if (!io::trim(recordings[i].word).empty()) continue;
    const auto& locate = recordings[i].locate;
    fail<DataError>("{} has no word", locate ? locate() : fmt::format("recording {}", i));
  }
}

}  // namespace speech

std::vector<Recording> read_recording_list(const std::string& path, const std::string& encoding) {
  const TableOptions options{.present = {"null", "NULL", "nan", "none", "nil"}};  // all can be said
  // Finding a row's line reads the file again, so the table is kept for the rare message.
  const auto shared = std::make_shared<Table>(InputFile(path, encoding), options);
  Table& table = *shared;
  std::vector<std::string> names;
  for (const Column& column : table.columns()) names.push_back(column.name);
  std::vector<Index> columns = {table.find("path"), table.find("word")};
  if (const auto speaker = match_column(names, "speaker")) columns.push_back(*speaker);
  const std::vector<Categories> cells = table.categories(columns);
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  std::vector<Recording> recordings;
  for (Index row = 0; row < table.rows(); ++row) {
    const auto cell = [&](std::size_t column) {
      const Label code = column < cells.size() ? cells[column].codes[row] : -1;
      return code < 0 ? std::string() : cells[column].names[code];
    };
    const auto locate = [shared, row] {
      static std::mutex mutex;
      const std::scoped_lock lock(mutex);
      return shared->locate(row);
    };
    if (cell(0).empty()) fail<DataError>("{} has no path", locate());
    std::string file = cell(0);
    std::ranges::replace(file, '\\', '/');  // as a list from Windows has them
    recordings.push_back({folder / file, {}, cell(1), cell(2), locate});
  }
  return recordings;
}

}  // namespace covey

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace covey::parts {

/// The file that a fit resumes from. With an empty path it does nothing.
class Checkpoint {
 public:
  /// `options` and `data` are any bytes that tell this fit from others. Throws if the file cannot
  /// be written.
  Checkpoint(std::string path, std::string_view options, std::string_view data);

  /// The state in the file, if there is a file. Throws if that is anything but this fit's.
  std::optional<std::string> load() const;
  /// Notes the latest state, and saves it unless saving would take over 5% of the time.
  void offer(std::string state);
  /// Saves the latest state, unless it has been.
  void flush();
  bool is_wanted() const { return !path_.empty(); }

 private:
  using Clock = std::chrono::steady_clock;

  std::string path_;
  std::uint32_t options_ = 0;
  std::uint32_t data_ = 0;
  std::optional<std::string> unsaved_;
  Clock::time_point due_{};
};

}  // namespace covey::parts

#include "terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>

#include "covey/error.h"

namespace covey::cli {
namespace {

constexpr Index kBarWidth = 30;
constexpr double kQuietSeconds = 0.3;

const auto start = std::chrono::steady_clock::now();
std::atomic<int> pending_signal = 0;
bool bar_drawn = false;

void draw(const Progress& progress) {
  const double seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (seconds < kQuietSeconds) return;
  std::string bar;
  if (progress.total > 0) {
    const Index filled =
        kBarWidth * std::clamp<Index>(progress.done, 0, progress.total) / progress.total;
    bar = fmt::format("[{:<{}}] {}/{}", std::string(filled, '#'), kBarWidth, progress.done,
                      progress.total);
  }
  fmt::print(stderr, "\r{:<12} {} {:.0f} s\x1B[K",
             progress.stage.empty() ? "working" : progress.stage, bar, seconds);
  bar_drawn = true;
}

}  // namespace

void declare_execution(const Options& options, Execution& execution) {
  options.add("--threads", "N", execution.n_threads, "Default: all usable CPUs");
  execution.on_progress = [](const Progress& progress) {
    static const bool on_terminal = isatty(STDERR_FILENO) != 0;
    if (on_terminal) draw(progress);
    return pending_signal == 0;
  };
}

void erase_progress() {
  if (std::exchange(bar_drawn, false)) std::fputs("\r\x1B[K", stderr);
}

void unwind_on_signals() {
  std::signal(SIGXFSZ, SIG_IGN);  // the write fails instead
  struct sigaction action{};
  action.sa_handler = [](int signal) { pending_signal = signal; };
  action.sa_flags = SA_RESETHAND;  // a second one does end the program at once
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, SIG_IGN) != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

void check_signals() {
  if (pending_signal != 0) throw Interrupted();
}

void end_by_signal() {
  erase_progress();
  std::raise(pending_signal);
}

}  // namespace covey::cli

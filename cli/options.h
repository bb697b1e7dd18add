// Declares arguments and subcommands. Only options.cpp sees CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "covey/matrix.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace covey::cli {

/// Each sets `value` from `text`, or throws a `ParameterError`.
void parse_value(const std::string& text, std::string& value);
void parse_value(const std::string& text, int& value);
void parse_value(const std::string& text, Index& value);
void parse_value(const std::string& text, std::uint64_t& value);
void parse_value(const std::string& text, double& value);
template <class T>
void parse_value(const std::string& text, std::optional<T>& value) {
  parse_value(text, value.emplace());
}

/// One command's arguments. Targets must outlive the run, and keep their values unless given.
class Options {
 public:
  using Setter = std::function<void(const std::string&)>;

  explicit Options(CLI::App& app) : app_(&app) {}

  Options subcommand(const std::string& name, const std::string& help) const;
  /// The same command, under a heading in its help.
  Options group(const std::string& heading) const;
  /// The name of an option that the arguments gave under this heading, if any.
  std::optional<std::string> any_given() const;
  /// What the command does, once its arguments are parsed.
  void on_run(std::function<void()> run) const;

  /// A subcommand whose `Call`, made from `args`, has `declare(const Options&)` and `run()`. It is
  /// made only if the arguments name it: declaring all would take longer than a small fit.
  template <class Call, class... Args>
  void add_command(const std::string& name, const std::string& help, const Args&... args) const {
    subcommand(name, help).on_named([args...](const Options& options) {
      const auto call = std::make_shared<Call>(args...);
      call->declare(options);
      options.on_run([call] { call->run(); });
    });
  }

  /// `name` is like "--max-iter" or "-o,--output". Without a dash it is a required positional
  /// argument, and in brackets, "[TEXT]", an optional one. `value_name` is shown in the help.
  template <class T>
  void add(const std::string& name, const std::string& value_name, T& target,
           const std::string& help) const {
    add_setter(name, value_name, [&target](auto& text) { parse_value(text, target); }, help);
  }
  void add_setter(const std::string& name, const std::string& value_name, Setter set,
                  const std::string& help) const;
  /// An option that may be repeated, or the remaining positional arguments.
  void add_list(const std::string& name, const std::string& value_name,
                std::vector<std::string>& target, const std::string& help) const;
  void add_flag(const std::string& name, bool& target, const std::string& help) const;

  /// One of `choices`, which are in the order of the values of the enum `T`.
  template <class T>
  void add_choice(const std::string& name, std::vector<std::string> choices, T& target,
                  const std::string& help) const {
    add_index(name, std::move(choices), [&target](int index) { assign(target, index); }, help);
  }

 private:
  template <class T>
  static void assign(T& target, int index) {
    target = static_cast<T>(index);
  }
  template <class T>
  static void assign(std::optional<T>& target, int index) {
    target = static_cast<T>(index);
  }
  void on_named(std::function<void(const Options&)> declare) const;
  void add_index(const std::string& name, std::vector<std::string> choices,
                 std::function<void(int)> set, const std::string& help) const;

  CLI::App* app_;
  std::string heading_ = "Options";
};

/// A file adds a subcommand with `const Command command(rank, [](const Options& covey) {...});`.
/// The help lists commands by rank.
struct Command {
  Command(int rank, void (*declare)(const Options&));
};

/// Parses the arguments and runs the command that they name. A bad call throws `ParameterError`.
void run_command(int argc, char** argv);

}  // namespace covey::cli

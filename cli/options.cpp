#include "options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "core/require.h"
#include "io/text.h"

namespace covey::cli {
namespace {

std::multimap<int, void (*)(const Options&)>& commands() {
  static std::multimap<int, void (*)(const Options&)> all;
  return all;
}

template <class T>
void parse_number(const std::string& text, T& value, std::string_view expected) {
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  require<ParameterError>(result.ec == std::errc() && result.ptr == end && !std::isnan(value),
                          "{} is not {}", io::excerpt(text), expected);
}

/// The innermost command that the arguments named, and the words that name it.
std::pair<const CLI::App*, std::string> named_command(const CLI::App& root) {
  const CLI::App* app = &root;
  std::string words = app->get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    words += " " + app->get_name();
  }
  return {app, words};
}

[[noreturn]] void reject_call(const CLI::App& root, std::string problem) {
  const auto [app, words] = named_command(root);
  std::vector<std::string> choices;
  for (const CLI::App* choice : app->get_subcommands({})) choices.push_back(choice->get_name());
  if (!choices.empty()) {
    const std::vector<std::string> unknown = app->remaining();
    problem = fmt::format("{}expected one of {}",
                          unknown.empty() ? "" : io::excerpt(unknown[0]) + " is unknown; ",
                          io::join(choices));
  }
  fail<ParameterError>("{} (see `{} --help`)", problem, words);
}

}  // namespace

void parse_value(const std::string& text, std::string& value) { value = text; }
void parse_value(const std::string& text, int& value) {
  parse_number(text, value, "a whole number below 2^31");
}
void parse_value(const std::string& text, Index& value) {
  parse_number(text, value, "a whole number");
}
void parse_value(const std::string& text, std::uint64_t& value) {
  parse_number(text, value, "a whole number from 0 to 2^64 - 1");
}
void parse_value(const std::string& text, double& value) { parse_number(text, value, "a number"); }

Options Options::subcommand(const std::string& name, const std::string& help) const {
  app_->require_subcommand(1);
  CLI::App* command = app_->add_subcommand(name, help);
  command->require_subcommand(0, 0);
  return Options(*command);
}

Options Options::group(const std::string& heading) const {
  Options options = *this;
  options.heading_ = heading;
  return options;
}

std::optional<std::string> Options::any_given() const {
  for (const CLI::Option* option : app_->parse_order()) {
    if (option->get_group() == heading_) return option->get_name();
  }
  return std::nullopt;
}

void Options::on_run(std::function<void()> run) const { app_->callback(std::move(run)); }

void Options::on_named(std::function<void(const Options&)> declare) const {
  app_->preparse_callback([self = *this, declare = std::move(declare)](auto) { declare(self); });
}

void Options::add_setter(const std::string& name, const std::string& value_name, Setter set,
                         const std::string& help) const {
  const bool optional = name.starts_with('[');
  const auto set_from = [name, set = std::move(set)](const CLI::results_t& texts) {
    try {
      for (const std::string& text : texts) set(text);
    } catch (const ParameterError& error) {
      fail<ParameterError>("{}: {}", name.substr(name.find(',') + 1), error.what());
    }
    return true;
  };
  app_->add_option(optional ? name.substr(1, name.size() - 2) : name, set_from, help)
      ->type_name(value_name)
      ->group(heading_)
      ->required(!optional && !name.starts_with('-'));
}

void Options::add_list(const std::string& name, const std::string& value_name,
                       std::vector<std::string>& target, const std::string& help) const {
  add_setter(
      name, value_name, [&target](const std::string& text) { target.push_back(text); }, help);
  CLI::Option* option = app_->get_options().back();
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (!name.starts_with('-')) option->expected(1, -1)->allow_extra_args();
}

void Options::add_flag(const std::string& name, bool& target, const std::string& help) const {
  app_->add_flag_callback(name, [&target] { target = true; }, help)->group(heading_);
}

void Options::add_index(const std::string& name, std::vector<std::string> choices,
                        std::function<void(int)> set, const std::string& help) const {
  const std::string list = io::join(choices, "|");
  const auto choose = [list, choices = std::move(choices),
                       set = std::move(set)](const std::string& text) {
    const auto found = std::ranges::find(choices, text);
    require<ParameterError>(found != choices.end(), "{} is not one of {}", io::excerpt(text), list);
    set(static_cast<int>(found - choices.begin()));
  };
  add_setter(name, list, choose, help);
}

Command::Command(int rank, void (*declare)(const Options&)) { commands().emplace(rank, declare); }

void run_command(int argc, char** argv) {
  CLI::App app("Clustering, mixture models and hidden Markov models.", "covey");
  app.set_version_flag("--version", "covey " COVEY_VERSION);
  for (const auto& [rank, declare] : commands()) declare(Options(app));
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    reject_call(app, error.what());
  }
}

}  // namespace covey::cli

#include "shared/tool.h"

#include <CLI/CLI.hpp>

#include "core/nearest.h"
#include "core/text.h"
#include "core/version.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

constexpr int kUsageError = 2;

// For the first word that `command` did not understand.
std::string suggestion(const CLI::App& command) {
  const std::vector<std::string> unknown = command.remaining();
  if (unknown.empty()) return {};
  const std::string word = unknown.front().substr(0, unknown.front().find('='));
  Nearest nearest(word);
  for (const CLI::App* other : command.get_subcommands({})) nearest.offer(other->get_name());
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) nearest.offer("--" + name);
  }
  return nearest.suggestion();
}

}  // namespace

Option Option::required() const { return Option(*option_->required()); }
Option Option::excludes(Option other) const { return Option(*option_->excludes(other.option_)); }
Option Option::needs(Option other) const { return Option(*option_->needs(other.option_)); }
Option Option::showing_default() const { return Option(*option_->capture_default_str()); }

Option Option::within(double low, double high) const {
  const auto check = [=](const std::string& given) {
    const double value = std::strtod(given.c_str(), nullptr);
    return value >= low && value <= high ? "" : text("{} is not from {} to {}", given, low, high);
  };
  return Option(*option_->check(check));
}

Option Option::one_of(const std::vector<std::string>& choices) const {
  return Option(*option_->check(CLI::IsMember(choices)));
}

template <class T>
Option Command::option(const char* names, const char* value, T& target, const char* help) const {
  CLI::Option& option = *app_->add_option(names, target, help)->type_name(value)->group(group_);
  // A repeated option takes one value each time, so that it cannot swallow a positional argument.
  if (option.nonpositional()) option.allow_extra_args(false);
  return Option(option);
}

template Option Command::option(const char*, const char*, std::string&, const char*) const;
template Option Command::option(const char*, const char*, std::optional<std::string>&, const char*) const;
template Option Command::option(const char*, const char*, std::vector<std::string>&, const char*) const;
template Option Command::option(const char*, const char*, int&, const char*) const;
template Option Command::option(const char*, const char*, int64_t&, const char*) const;
template Option Command::option(const char*, const char*, double&, const char*) const;

Option Command::flag(const char* names, bool& target, const char* help) const {
  return Option(*app_->add_flag(names, target, help)->group(group_));
}

Tool::Tool(const char* name, const char* purpose, const char* examples)
    : app_(std::make_unique<CLI::App>(purpose, name)) {
  app_->set_version_flag("--version", text("{} {}", name, kVersion));
  app_->require_subcommand(0, 1);
  app_->footer(text("Examples:\n{}", examples));
}

Tool::~Tool() = default;

Command Tool::add_command(const char* name, const char* purpose, const char* examples,
                          std::function<void()> run) {
  return Command(*app_->add_subcommand(name, purpose)
                      ->footer(text("Examples:\n{}", examples))
                      ->callback(std::move(run)));
}

int Tool::run(int argc, char** argv) {
  try {
    app_->parse(argc, argv);
    if (app_->get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::CallForVersion& version) {
    print_line(version.what());
  } catch (const CLI::Success&) {
    print_contents(app_->help());
  } catch (const CLI::ParseError& error) {
    const auto chosen = app_->get_subcommands();
    const std::string command = app_->get_name() + (chosen.empty() ? "" : " " + chosen.front()->get_name());
    print_error(text("{}{}\n  for the usage, run: {} --help", error.what(),
                     suggestion(chosen.empty() ? *app_ : *chosen.front()), command));
    return kUsageError;
  }
  return 0;
}

}  // namespace taper::cli

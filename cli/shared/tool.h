// Parses a command line. CLI11 is slow to compile, so only tool.cpp includes it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace taper::cli {

class Option {
 public:
  explicit Option(CLI::Option& option) : option_(&option) {}

  Option required() const;
  Option excludes(Option other) const;
  Option needs(Option other) const;
  Option within(double low, double high) const;
  Option one_of(const std::vector<std::string>& choices) const;
  Option showing_default() const;

 private:
  CLI::Option* option_;
};

// `names` is as "-o,--output", or a bare word for a positional argument. `value` names its value in the help.
class Command {
 public:
  explicit Command(CLI::App& app, const char* group = "Options") : app_(&app), group_(group) {}

  // The same command, whose further options stand under this title in the help.
  Command group(const char* title) const { return Command(*app_, title); }

  // T is std::string, an optional or a vector of those, int, int64_t or double.
  template <class T>
  Option option(const char* names, const char* value, T& target, const char* help) const;
  Option flag(const char* names, bool& target, const char* help) const;

 private:
  CLI::App* app_;
  const char* group_;
};

class Tool {
 public:
  Tool(const char* name, const char* purpose, const char* examples);
  ~Tool();

  // `Action` has the options as its fields, define(Command) to declare them, and run(), which throws to fail.
  template <class Action>
  void add(const char* name, const char* purpose, const char* examples) {
    const auto action = std::make_shared<Action>();
    action->define(add_command(name, purpose, examples, [action] { action->run(); }));
  }

  // Runs the chosen command, and returns the exit status unless that throws.
  int run(int argc, char** argv);

 private:
  Command add_command(const char* name, const char* purpose, const char* examples, std::function<void()> run);

  std::unique_ptr<CLI::App> app_;
};

}  // namespace taper::cli

// The commands, apart from the parsing of their arguments. Each reports failure by throwing.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace taper::cli {

// Each command reads the fields that it has an option for.
struct Arguments {
  std::string model;
  std::string program;
  std::vector<std::string> inputs;
  std::optional<std::string> output;
  std::optional<std::string> extra_file;
  int threads = 0;
  double seconds = 2;
  bool json = false;
};

void run_command(const Arguments& arguments);
void bench_command(const Arguments& arguments);
void info_command(const Arguments& arguments);
void ops_command(const Arguments& arguments);

}  // namespace taper::cli

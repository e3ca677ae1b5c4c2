// The options that several commands share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "taper/session.h"
#include "tool.h"

namespace taper::cli {

struct ModelOptions {
  void define(Command command);
  LoadOptions loading() const;  // loads the libraries
  Model load() const;

  std::string path;
  std::string program;
  std::optional<std::string> max_memory;
  std::vector<std::string> libraries;
  bool int8 = false;  // for the commands that add its flag
};

struct CallOptions {
  void define(Command command);
  SessionOptions session() const {
    return {.threads = threads, .pool = nullptr, .seed = static_cast<uint64_t>(seed)};
  }

  std::vector<std::string> inputs;
  int threads = 0;
  int64_t seed = 0;
};

Option add_threads_option(Command command, int& threads);
Option add_int8_flag(Command command, bool& int8);
Option add_json_flag(Command command, bool& json);

}  // namespace taper::cli

// The options that several commands share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "media/media_options.h"
#include "shared/tool.h"
#include "taper/session.h"

namespace taper::cli {

struct ModelOptions {
  void define(Command command);
  LoadOptions loading() const;  // loads the libraries
  Model load() const;

  std::string path;
  std::string program;
  std::optional<std::string> max_memory;
  std::vector<std::string> libraries;
  bool exact = false;
  bool int8 = false;  // for the commands that add its flag
};

struct CallOptions {
  void define(Command command);
  SessionOptions session() const {
    return {.threads = threads, .pool = nullptr, .seed = static_cast<uint64_t>(seed)};
  }

  std::vector<NamedTensor> gather(const Model& model) const {
    return gather_inputs(model, inputs, nullptr, &media);
  }

  std::vector<std::string> inputs;
  MediaOptions media;
  int threads = 0;
  int64_t seed = 0;
};

// NAME=8,3,_ where a size of _ stays free.
std::pair<std::string, std::vector<std::optional<int64_t>>> parse_shape_option(const std::string& argument);

Option add_library_option(Command command, std::vector<std::string>& paths);
void add_shard_option(Command command, std::optional<std::string>& path);
Option add_threads_option(Command command, int& threads);
Option add_int8_flag(Command command, bool& int8);
Option add_json_flag(Command command, bool& json);

}  // namespace taper::cli

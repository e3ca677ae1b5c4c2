// The options of training. They need no CLI11, so that small runners can train too.
#pragma once

#include <string>
#include <vector>

#include "train/job.h"

namespace taper::cli {

struct TrainOption {
  const char* names;  // as "-o,--output"
  const char* value;  // its name in the help; null for a flag
  const char* help;
  bool is_in_graph = false;  // it means something to a compiled step too
};

// All but the model, which is the one argument without a name.
std::vector<TrainOption> train_options();

// `option` is one of train_options(). A flag's value is ignored.
void set_option(TrainJob& job, const TrainOption& option, const std::string& value);

}  // namespace taper::cli

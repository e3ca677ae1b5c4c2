// The command line of a training command.
#pragma once

#include <deque>

#include "media/media_options.h"
#include "shared/tool.h"
#include "shared/train_options.h"

namespace taper::cli {

class TrainArguments {
 public:
  void define(Command command);

  // Only the options that shape a step. Returns them.
  std::vector<Option> define_step(Command command);

  TrainJob job() const;  // loads the libraries

 private:
  struct Given {
    TrainOption option;
    std::vector<std::string> values{};
    bool flag = false;
  };

  Option add(Command command, const TrainOption& option);

  std::string model_;
  std::vector<std::string> libraries_;
  MediaOptions media_;
  std::deque<Given> given_;
};

}  // namespace taper::cli

// The command line of a training command.
#pragma once

#include <deque>

#include "shared/tool.h"
#include "train/job.h"

namespace taper::cli {

class TrainArguments {
 public:
  void define(Command command);
  TrainJob job() const;  // loads the libraries

 private:
  struct Given {
    std::vector<std::string> values;
    bool flag = false;
  };

  std::string model_;
  std::vector<std::string> libraries_;
  std::deque<Given> given_;  // one for each of train_options()
};

}  // namespace taper::cli

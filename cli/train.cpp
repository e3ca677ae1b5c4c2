#include <deque>

#include "commands.h"
#include "libraries.h"
#include "train_job.h"

namespace taper::cli {
namespace {

struct Train {
  struct Given {
    std::vector<std::string> values;
    bool flag = false;
  };

  void define(Command command) {
    command.option("model", "FILE", model, "A .pt2 file written by torch.export.save").required();
    add_library_option(command, libraries);
    for (const TrainOption& option : train_options()) {
      Given& own = given.emplace_back();
      if (option.value == nullptr) command.flag(option.names, own.flag, option.help);
      if (option.value != nullptr) command.option(option.names, option.value, own.values, option.help);
    }
  }

  void run() const {
    TrainJob job;
    job.model = model;
    job.loading.operators = load_libraries(libraries);
    for (size_t at = 0; at < given.size(); ++at) {
      if (given[at].flag) job.set(train_options()[at], "");
      for (const std::string& value : given[at].values) job.set(train_options()[at], value);
    }
    train(job);
  }

  std::string model;
  std::vector<std::string> libraries;
  std::deque<Given> given;  // one for each of train_options()
};

}  // namespace

void add_train_command(Tool& tool) {
  tool.add<Train>(
      "train", "Train a model, and write it as a new .pt2 file",
      "  taper train model.pt2 --data data.safetensors -o trained.pt2\n"
      "  taper train model.pt2 --data x=x.npy --data target=y.npy --freeze features --epochs 5 -o "
      "trained.pt2");
}

}  // namespace taper::cli

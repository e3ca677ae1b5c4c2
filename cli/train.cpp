#include "commands.h"
#include "libraries.h"
#include "train_arguments.h"

namespace taper::cli {
namespace {

struct Train {
  void define(Command command) { arguments.define(command); }
  void run() const { train(arguments.job()); }

  TrainArguments arguments;
};

}  // namespace

void TrainArguments::define(Command command) {
  command.option("model", "FILE", model_, "A .pt2 file written by torch.export.save").required();
  add_library_option(command, libraries_);
  for (const TrainOption& option : train_options()) {
    Given& own = given_.emplace_back();
    if (option.value == nullptr) command.flag(option.names, own.flag, option.help);
    if (option.value != nullptr) command.option(option.names, option.value, own.values, option.help);
  }
}

TrainJob TrainArguments::job() const {
  TrainJob job;
  job.model = model_;
  job.loading.operators = load_libraries(libraries_);
  for (size_t at = 0; at < given_.size(); ++at) {
    if (given_[at].flag) job.set(train_options()[at], "");
    for (const std::string& value : given_[at].values) job.set(train_options()[at], value);
  }
  return job;
}

void add_train_command(Tool& tool) {
  tool.add<Train>(
      "train", "Train a model, and write it as a new .pt2 file",
      "  taper train model.pt2 --data data.safetensors -o trained.pt2\n"
      "  taper train model.pt2 --data x=x.npy --data target=y.npy --freeze features --epochs 5 -o "
      "trained.pt2");
}

}  // namespace taper::cli

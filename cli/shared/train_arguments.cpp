#include "shared/train_arguments.h"

#include "shared/options.h"
#include "shared/train_options.h"
#include "tools/libraries.h"

namespace taper::cli {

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
    if (given_[at].flag) set_option(job, train_options()[at], "");
    for (const std::string& value : given_[at].values) set_option(job, train_options()[at], value);
  }
  return job;
}

}  // namespace taper::cli

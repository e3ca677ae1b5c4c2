#include "shared/train_arguments.h"

#include "api/library_files.h"
#include "media/class_folders.h"
#include "shared/options.h"

namespace taper::cli {

void TrainArguments::define(Command command) {
  command.option("model", "FILE", model_, "A .pt2 file written by torch.export.save").required();
  add_library_option(command, libraries_);
  for (const TrainOption& option : train_options()) add(command, option);
  media_.define(command);
}

std::vector<Option> TrainArguments::define_step(Command command) {
  std::vector<Option> added;
  for (const TrainOption& option : train_options()) {
    if (option.is_in_graph) added.push_back(add(command, option));
  }
  return added;
}

Option TrainArguments::add(Command command, const TrainOption& option) {
  Given& own = given_.emplace_back(Given{option});
  return option.value == nullptr ? command.flag(option.names, own.flag, option.help)
                                 : command.option(option.names, option.value, own.values, option.help);
}

TrainJob TrainArguments::job() const {
  TrainJob job;
  job.model = model_;
  job.loading.operators = load_libraries(libraries_);
  job.folders = std::make_shared<ClassFolders>(media_);
  job.add_lora = add_lora;
  job.save_adapter = &Trainer::save_adapter;
  for (const Given& given : given_) {
    if (given.flag) set_option(job, given.option, "");
    for (const std::string& value : given.values) set_option(job, given.option, value);
  }
  return job;
}

}  // namespace taper::cli

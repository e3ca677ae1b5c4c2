// A whole run of training, from files to files: what `taper train` does.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "taper/trainer.h"

namespace taper {

class GradientHook;

// Makes data of folders, as of images.
class FolderReader {
 public:
  virtual ~FolderReader() = default;

  // Nothing for a path that is no folder.
  virtual std::vector<NamedTensor> read(const Model& model, const std::string& path) = 0;

  // A line for each class of this output, once a folder has named them.
  virtual std::string labels(const Port& scores) const = 0;
};

struct TrainJob {
  // An Error if something is missing, or if a file would be written over another that the job uses.
  void check() const;

  std::string checkpoint_path() const { return checkpoint.empty() ? output + ".checkpoint" : checkpoint; }

  std::string adapter_path() const { return adapter.empty() ? output + ".adapter" : adapter; }

  std::string model;
  LoadOptions loading;
  std::string eval_model;
  std::vector<std::string> data;
  std::vector<std::string> validation;
  std::string output;
  std::string checkpoint;
  bool resume = false;
  int64_t epochs = 0;  // 0 for not given, as in the next
  int64_t steps = 0;
  int64_t checkpoint_every = 0;
  int64_t log_every = 0;
  bool has_learning_rate = false;  // otherwise a checkpoint's stays
  TrainerOptions trainer;
  BatchOptions batches;

  // Only the tools set these three, so that a runner links no decoder and no editor of graphs.
  std::shared_ptr<FolderReader> folders;
  Model (*add_lora)(const Model& model, const LoraOptions& options) = nullptr;
  void (Trainer::*save_adapter)(const std::string& folder) const = nullptr;
  LoraOptions lora{.rank = 0};
  std::string adapter;
};

// The tensors of arguments such as FILE.safetensors and NAME=FILE.npy. They are mapped, not read.
std::vector<NamedTensor> read_data(std::span<const std::string> arguments, const Model& model,
                                   FolderReader* folders);

// The processes that train together. This one is a process on its own.
class Team {
 public:
  virtual ~Team() = default;

  // Whether this process validates and writes the files.
  virtual bool leads() const { return true; }
  virtual const GradientHook* hook() const { return nullptr; }

  // Called once, before the first step.
  virtual void join(Trainer::Impl& /*trainer*/) const {}
  virtual std::span<const int64_t> own_rows(std::span<const int64_t> batch) const { return batch; }

  // Whether any process says so. Each waits for all.
  virtual bool any(bool own) const { return own; }
};

// Follows a run, and may stop it.
class TrainingObserver {
 public:
  virtual void warn(const std::string& message) = 0;
  virtual void begin(int64_t first_step, int64_t last_step, int64_t per_epoch) = 0;
  virtual void step_done(int64_t step, double loss, double learning_rate) = 0;  // `step` counts from 1
  virtual void epoch_done(int64_t step, const std::optional<Evaluation>& validation) = 0;
  virtual bool asks_to_stop() const = 0;

 protected:
  ~TrainingObserver() = default;
};

// Does a job that has been checked. A run that stops early is an Error that says what was saved.
void run_job(const TrainJob& job, TrainingObserver& observer, const Team& team = Team());

}  // namespace taper

// What `taper train` is asked to do. It needs no CLI11, so that small runners can train too.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "taper/trainer.h"

namespace taper {
class GradientHook;
}  // namespace taper

namespace taper::cli {

struct TrainOption {
  const char* names;  // as "-o,--output"
  const char* value;  // its name in the help; null for a flag
  const char* help;
};

// All but the model, which is the one argument without a name.
std::span<const TrainOption> train_options();

struct TrainJob {
  // `option` is one of train_options(). A flag's value is ignored.
  void set(const TrainOption& option, const std::string& value);

  // Reads the words after the command's name.
  void parse(std::span<char* const> words);

  // An Error if something is missing, or if a file would be written over another that the job uses.
  void check() const;

  std::string checkpoint_path() const { return checkpoint.empty() ? output + ".checkpoint" : checkpoint; }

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
  std::optional<double> learning_rate;
  TrainerOptions trainer;
  BatchOptions batches;
};

// The tensors of arguments such as FILE.safetensors and NAME=FILE.npy.
std::vector<NamedTensor> read_data(std::span<const std::string> arguments);

// Does the whole job. A run that stops early, as on Ctrl-C, is an Error that says what was saved.
void train(const TrainJob& job);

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

// The same as one of a team, for a job that has been checked.
void train(const TrainJob& job, const Team& team);

}  // namespace taper::cli

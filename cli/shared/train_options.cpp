#include "shared/train_options.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "core/fail.h"
#include "core/sizes/dims.h"
#include "core/threads.h"
#include "formats/strings.h"
#include "shared/numbers.h"

namespace taper::cli {
namespace {

// An option's value, and its names for errors.
struct Given {
  double real() const {
    char* end = nullptr;
    const double number = std::strtod(value.c_str(), &end);
    if (value.empty() || *end != '\0') fail("{} needs a number, not '{}'", names, value);
    return number;
  }

  int64_t integer(int64_t lowest, int64_t highest = INT64_MAX) const {
    char* end = nullptr;
    errno = 0;
    const int64_t number = std::strtoll(value.c_str(), &end, 10);
    if (value.empty() || *end != '\0' || errno != 0 || number < lowest || number > highest)
      fail("{} needs a whole number from {} to {}, not '{}'", names, lowest, highest, value);
    return number;
  }

  // `choices` are the enum's values in order, each followed by a space.
  template <class Enum>
  Enum choice(const char* choices) const {
    const int found = find_word(choices, value);
    if (found < 0) fail("{} cannot be '{}'; the choices are: {}", names, value, choices);
    return static_cast<Enum>(found);
  }

  const char* names;
  const std::string& value;
};

struct Setting {
  TrainOption option;
  void (*apply)(TrainJob& job, const Given& given);
};

constexpr std::array kSettings = std::to_array<Setting>({
    {{"--data", "DATA",
      "FILE.safetensors or NAME=FILE.npy: each input by name, and the target. May be repeated"},
     [](TrainJob& job, const Given& given) { job.data.push_back(given.value); }},
    {{"-o,--output", "FILE", "The .pt2 file to write"},
     [](TrainJob& job, const Given& given) { job.output = given.value; }},
    {{"--validation", "DATA", "Examples to evaluate after each epoch, given as --data is"},
     [](TrainJob& job, const Given& given) { job.validation.push_back(given.value); }},
    {{"--eval-model", "FILE", "The same module exported after eval(), to validate and to write"},
     [](TrainJob& job, const Given& given) { job.eval_model = given.value; }},
    {{"--program", "NAME", "Which of the archive's programs to train"},
     [](TrainJob& job, const Given& given) { job.loading.program = given.value; }},
    {{"--loss", "NAME", "cross-entropy (the default), bce, mse, or model for the model's own loss"},
     [](TrainJob& job, const Given& given) {
       job.trainer.loss = given.choice<Loss>("cross-entropy bce mse model ");
     }},
    {{"--loss-output", "N", "Which output the loss reads; 0 by default"},
     [](TrainJob& job, const Given& given) { job.trainer.output = given.integer(0); }},
    {{"--class-dim", "N", "The dimension of the classes in that output; the last by default"},
     [](TrainJob& job, const Given& given) { job.trainer.class_dim = given.integer(-kMaxRank, kMaxRank); }},
    {{"--probabilities", nullptr, "That output holds probabilities, not logits"},
     [](TrainJob& job, const Given& /*given*/) { job.trainer.probabilities = true; }},
    {{"--optimizer", "NAME", "adamw (the default) or sgd"},
     [](TrainJob& job, const Given& given) {
       job.trainer.optimizer = given.choice<Optimizer>("adamw sgd ");
     }},
    {{"--lr", "X", "The learning rate; 0.001 by default, or the checkpoint's"},
     [](TrainJob& job, const Given& given) { job.learning_rate = given.real(); }},
    {{"--momentum", "X", "SGD's momentum, or AdamW's first beta; 0.9 by default"},
     [](TrainJob& job, const Given& given) { job.trainer.momentum = given.real(); }},
    {{"--weight-decay", "X", "0 by default"},
     [](TrainJob& job, const Given& given) { job.trainer.weight_decay = given.real(); }},
    {{"--clip", "X", "Scales the gradients down to this norm"},
     [](TrainJob& job, const Given& given) { job.trainer.max_gradient_norm = given.real(); }},
    {{"--freeze", "PATTERN",
      "Leaves these parameters or modules as they are, as 'features.*'. May be repeated"},
     [](TrainJob& job, const Given& given) { job.trainer.freeze.push_back(given.value); }},
    {{"--epochs", "N", "Stops after this many in all; 1 by default"},
     [](TrainJob& job, const Given& given) { job.epochs = given.integer(1); }},
    {{"--steps", "N", "Stops after this many in all"},
     [](TrainJob& job, const Given& given) { job.steps = given.integer(1); }},
    {{"--batch-size", "N", "32 by default, or the size that the export fixed"},
     [](TrainJob& job, const Given& given) { job.batches.size = given.integer(1); }},
    {{"--seed", "N", "Of shuffling and dropout; 0 by default"},
     [](TrainJob& job,
        const Given& given) { job.trainer.session.seed = job.batches.seed = given.integer(0); }},
    {{"--no-shuffle", nullptr, "Takes the examples in their order"},
     [](TrainJob& job, const Given& /*given*/) { job.batches.shuffle = false; }},
    {{"--checkpoint", "FILE", "By default, the output's name and .checkpoint"},
     [](TrainJob& job, const Given& given) { job.checkpoint = given.value; }},
    {{"--checkpoint-every", "N", "Saves one every N steps, in place of once a minute"},
     [](TrainJob& job, const Given& given) { job.checkpoint_every = given.integer(1); }},
    {{"--resume", nullptr, "Continues from the checkpoint"},
     [](TrainJob& job, const Given& /*given*/) { job.resume = true; }},
    {{"--log-every", "N", "Prints a line of JSON every N steps, in place of once a second"},
     [](TrainJob& job, const Given& given) { job.log_every = given.integer(1); }},
    {{"--exact", nullptr, kExactHelp},
     [](TrainJob& job, const Given& /*given*/) { job.loading.exact = true; }},
    {{"--max-memory", "SIZE", kMaxMemoryHelp},
     [](TrainJob& job, const Given& given) { job.loading.max_memory = parse_memory_limit(given.value); }},
    {{"--threads", "N", "By default, the CPUs that this process may use"},
     [](TrainJob& job, const Given& given) {
       job.trainer.session.threads = static_cast<int>(given.integer(1, kMaxThreads));
     }},
});

constexpr auto kTrainOptions = [] {
  std::array<TrainOption, kSettings.size()> options{};
  std::ranges::transform(kSettings, options.begin(), &Setting::option);
  return options;
}();

}  // namespace

std::span<const TrainOption> train_options() { return kTrainOptions; }

void set_option(TrainJob& job, const TrainOption& option, const std::string& value) {
  kSettings.at(&option - kTrainOptions.data()).apply(job, {option.names, value});
}

}  // namespace taper::cli

#include "shared/train_options.h"

#include <array>
#include <vector>

#include "core/fail.h"
#include "core/threads.h"
#include "shared/numbers.h"
#include "train/settings.h"

namespace taper::cli {
namespace {

using Given = GivenValue;

struct Setting {
  TrainOption option;
  void (*apply)(TrainJob& job, const Given& given);
};

void add_padding(TrainJob& job, const Given& given) {
  const size_t equals = given.value.find('=');
  if (equals == std::string::npos) fail("--pad needs NAME=NUMBER, not '{}'", given.value);
  const std::string number = given.value.substr(equals + 1);
  job.batches.padding.push_back(
      {given.value.substr(0, equals), Tensor::scalar(Given{given.name, number}.real())});
}

// Those of the trainer itself follow.
constexpr std::array kSettings = std::to_array<Setting>({
    {{"--data", "DATA",
      "FILE.safetensors or NAME=FILE.npy: each input by name, and the target. May be repeated.\n"
      "For the taper command, also a folder with one of images or sounds for each class"},
     [](TrainJob& job, const Given& given) { job.data.push_back(given.value); }},
    {{"-o,--output", "FILE", "The .pt2 file to write"},
     [](TrainJob& job, const Given& given) { job.output = given.value; }},
    {{"--validation", "DATA", "Examples to evaluate after each epoch, given as --data is"},
     [](TrainJob& job, const Given& given) { job.validation.push_back(given.value); }},
    {{"--eval-model", "FILE", "The same module exported after eval(), to validate and to write", true},
     [](TrainJob& job, const Given& given) { job.eval_model = given.value; }},
    {{"--program", "NAME", "Which of the archive's programs to train"},
     [](TrainJob& job, const Given& given) { job.loading.program = given.value; }},
    {{"--pad", "NAME=NUMBER", "What fills up the shorter examples of a batch. May be repeated"}, add_padding},
    {{"--lora", "RANK", "Trains adapters of this rank beside the linear layers, in place of the weights",
      true},
     [](TrainJob& job, const Given& given) { job.lora.rank = given.integer(1); }},
    {{"--lora-layers", "PATTERN", "Which layers, as q_proj; by default all but the last. May be repeated",
      true},
     [](TrainJob& job, const Given& given) { job.lora.layers.push_back(given.value); }},
    {{"--lora-alpha", "X", "The adapters count X / RANK times; the rank by default", true},
     [](TrainJob& job, const Given& given) { job.lora.alpha = given.real(); }},
    {{"--adapter", "DIR", "Gets the adapters for PEFT; by default, the output's name and .adapter"},
     [](TrainJob& job, const Given& given) { job.adapter = given.value; }},
    {{"--epochs", "N", "Stops after this many in all; 1 by default"},
     [](TrainJob& job, const Given& given) { job.epochs = given.integer(1); }},
    {{"--steps", "N", "Stops after this many in all"},
     [](TrainJob& job, const Given& given) { job.steps = given.integer(1); }},
    {{"--batch-size", "N", "32 by default, or the size that the export fixed"},
     [](TrainJob& job, const Given& given) { job.batches.size = given.integer(1); }},
    {{"--seed", "N", "Of shuffling and dropout; 0 by default"},
     [](TrainJob& job,
        const Given&
            given) { job.trainer.session.seed = job.batches.seed = job.lora.seed = given.integer(0); }},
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

}  // namespace

std::vector<TrainOption> train_options() {
  std::vector<TrainOption> options;
  options.reserve(std::size(kSettings) + trainer_settings().size());
  for (const Setting& setting : kSettings) options.push_back(setting.option);
  for (const TrainerSetting& setting : trainer_settings())
    options.push_back({setting.name, setting.value, setting.help, setting.is_in_graph});
  return options;
}

void set_option(TrainJob& job, const TrainOption& option, const std::string& value) {
  for (const Setting& setting : kSettings) {
    if (setting.option.names == option.names) return setting.apply(job, {option.names, value});
  }
  job.has_learning_rate = job.has_learning_rate || std::string_view(option.names) == "--lr";
  const std::string given = option.value != nullptr ? value : "true";
  for (const TrainerSetting& setting : trainer_settings()) {
    if (setting.name == option.names) setting.apply(job.trainer, {option.names, given});
  }
}

}  // namespace taper::cli

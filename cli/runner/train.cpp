// `run train`, which only a runner built with --train links.
#include "core/text.h"
#include "formats/strings.h"
#include "terminal.h"
#include "train_job.h"

namespace taper::cli {
namespace {

void print_train_help() {
  print_line("usage: run train MODEL.pt2 OPTION...");
  for (const TrainOption& option : train_options())
    print_line(text("  {} {}: {}", option.names, option.value != nullptr ? option.value : "", option.help));
  print_line("Example: run train model.pt2 --data data.safetensors --epochs 5 -o trained.pt2");
}

}  // namespace

void train_command(int argc, char** argv) {
  if (argc > 0 && (equals(argv[argc - 1], "--help") || equals(argv[argc - 1], "-h")))
    return print_train_help();
  TrainJob job;
  job.parse({argv, static_cast<size_t>(argc)});
  train(job);
}

}  // namespace taper::cli

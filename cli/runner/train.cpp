// `run train`, which only a runner built with --train links.
#include "core/fail.h"
#include "core/nearest.h"
#include "formats/strings.h"
#include "shared/progress.h"
#include "shared/terminal.h"
#include "shared/train_options.h"

namespace taper::cli {
namespace {

void print_train_help() {
  print_line("usage: run train MODEL.pt2 OPTION...");
  for (const TrainOption& option : train_options())
    print_line(text("  {} {}: {}", option.names, option.value != nullptr ? option.value : "", option.help));
  print_line("Example: run train model.pt2 --data data.safetensors --epochs 5 -o trained.pt2");
}

TrainOption find_train_option(std::string_view name) {
  Nearest nearest(name);
  for (const TrainOption& option : train_options()) {
    for (std::string_view names = option.names; !names.empty();) {
      const std::string_view known = take_until(names, ",");
      if (known == name) return option;
      nearest.offer(known);
    }
  }
  fail("there is no option {}{}", name, nearest.suggestion());
}

TrainJob parse_job(std::span<char* const> words) {
  TrainJob job;
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string word = words[at];
    if (!word.starts_with('-')) {
      if (!job.model.empty()) fail("there is one model to train, so what is '{}'?", word);
      job.model = word;
      continue;
    }
    const size_t equals = word.find('=');
    const TrainOption option = find_train_option(std::string_view(word).substr(0, equals));
    const bool takes_next = option.value != nullptr && equals == std::string::npos;
    if (takes_next && ++at == words.size()) fail("{} needs a value", word);
    if (option.value == nullptr && equals != std::string::npos) fail("{} takes no value", option.names);
    set_option(job, option, takes_next ? words[at] : word.substr(equals + 1));
  }
  return job;
}

}  // namespace

void train_command(int argc, char** argv) {
  if (argc > 0 && (equals(argv[argc - 1], "--help") || equals(argv[argc - 1], "-h")))
    return print_train_help();
  const TrainJob job = parse_job({argv, static_cast<size_t>(argc)});
  job.check();
  Progress progress(job.log_every);
  run_job(job, progress);
}

}  // namespace taper::cli

// `run train`, which only a runner built with --train links.
#include "train_job.h"

namespace taper::cli {

void train_command(int argc, char** argv) {
  TrainJob job;
  job.parse({argv, static_cast<size_t>(argc)});
  train(job);
}

}  // namespace taper::cli

#include "commands/commands.h"
#include "shared/progress.h"
#include "shared/train_arguments.h"

namespace taper::cli {
namespace {

struct Train {
  void define(Command command) { arguments.define(command); }

  void run() const {
    const TrainJob job = arguments.job();
    job.check();
    Progress progress(job.log_every);
    run_job(job, progress);
  }

  TrainArguments arguments;
};

}  // namespace

void add_train_command(Tool& tool) {
  tool.add<Train>(
      "train", "Train a model, and write it as a new .pt2 file",
      "  taper train model.pt2 --data data.safetensors -o trained.pt2\n"
      "  taper train model.pt2 --data x=x.npy --data target=y.npy --freeze features --epochs 5 -o "
      "trained.pt2\n"
      "  taper train smol.pt2 --data texts.safetensors --lora 8 --warmup 10 --decay cosine -o tuned.pt2");
}

}  // namespace taper::cli

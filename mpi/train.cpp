// Data-parallel training: every rank has the whole model, and takes its part of each batch.
#include "api/registry.h"
#include "api/sharded_model.h"
#include "core/fail.h"
#include "graph/graph.h"
#include "graph/sources.h"
#include "identity.h"
#include "mpi_commands.h"
#include "ops/ops.h"
#include "shard/averaging.h"
#include "shared/progress.h"
#include "shared/train_arguments.h"
#include "train/trainer_impl.h"
#include "world.h"

namespace taper::mpi {
namespace {

// How many examples the current graph takes.
Value traced_examples() {
  for (const Node* node : Tracer::current().graph().nodes) {
    if (node->op == &kInput && node->result().rank() > 0 && !node->result().size(0).is_constant())
      return node->result().size(0);
  }
  return 1;
}

class MpiTeam : public Team, GradientHook {
 public:
  MpiTeam(World& world, const TrainJob& job)
      : world_(world), job_(job), axis_(world.connect({{world.size()}})[0]) {}

  bool leads() const override { return world_.rank() == 0; }
  const GradientHook* hook() const override { return this; }
  bool any(bool own) const override { return world_.any(own); }

  void join(Trainer::Impl& trainer) const override {
    world_.require_same("data, options or checkpoints",
                        text("{} {} {} {} {} {}", trainer.settings + trainer.later_settings,
                             trainer.setup.options.learning_rate, trainer.steps, job_.steps, job_.epochs,
                             identity_of(trainer.setup.state.tensors)));
    // So that the ranks do not all drop the same units.
    trainer.workspace.context.random.seed += static_cast<uint64_t>(world_.rank()) << 40;
  }

  // If there are too few to go round, each rank takes them all, which has the same mean.
  std::span<const int64_t> own_rows(std::span<const int64_t> batch) const override {
    if (std::ssize(batch) < axis_.size) return batch;
    const size_t first = batch.size() * axis_.rank / axis_.size;
    return batch.subspan(first, batch.size() * (axis_.rank + 1) / axis_.size - first);
  }

  void transform(std::span<Value> gradients, Value& loss, Value& count) const override {
    // A model's own loss is taken to be a mean over its examples.
    const Value weight = job_.trainer.loss == Loss::kModelOutput ? traced_examples() : count;
    std::vector<Value> all(gradients.begin(), gradients.end());
    all.push_back(loss);
    // The weighted mean of the inverses is the inverse of the plain mean.
    all.push_back(1 / where(count == 0, 1, count));
    shard::average_over_ranks(all, weight, axis_);
    count = where(all.back() > 0, 1 / all.back(), 0);
    loss = all[gradients.size()];
    std::copy_n(all.begin(), gradients.size(), gradients.begin());
  }

 private:
  World& world_;
  const TrainJob& job_;
  shard::MeshAxis axis_;
};

void require_free_batch(const Model& model) {
  for (const Port& port : model.inputs()) {
    if (!port.shape.empty() && port.shape[0].fixed())
      fail("the export fixed the batch of '{}' at {}, so ranks cannot share it\n  export with dynamic_shapes",
           port.name, port.shape[0].min);
  }
}

struct Train {
  void define(cli::Command command) { arguments.define(command); }

  void run() const {
    TrainJob job = arguments.job();
    World::run("train", [&](World& world) {
      std::string identity;
      world.together([&] {
        if (world.rank() == 0) job.check();
        const Model model = Model::load(job.model, job.loading);
        if (world.size() > 1) require_free_batch(model);
        identity = identity_of(*model.impl());
      });
      world.require_same("models", identity);
      if (job.trainer.session.threads == 0) job.trainer.session.threads = world.default_threads();
      cli::Progress progress(job.log_every);
      run_job(job, progress, MpiTeam(world, job));
    });
  }

  cli::TrainArguments arguments;
};

}  // namespace

void add_train_command(cli::Tool& tool) {
  tool.add<Train>(
      "train", "Train a model, with a part of each batch on each rank",
      "  mpirun -n 2 taper-mpi train model.pt2 --data data.safetensors --batch-size 64 -o trained.pt2");
}

}  // namespace taper::mpi

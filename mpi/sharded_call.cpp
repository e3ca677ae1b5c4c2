#include "sharded_call.h"

#include "api/named_inputs.h"
#include "api/sharded_model.h"
#include "identity.h"
#include "shared/inputs.h"
#include "tools/shard_plan.h"

namespace taper::mpi {

void ShardedOptions::define(cli::Command command) {
  source.define(command);
  call.define(command);
  cli::add_shard_option(command, plan);
}

ShardedCall::ShardedCall(World& world, const ShardedOptions& options)
    : threads(options.call.threads > 0 ? options.call.threads : world.default_threads()) {
  std::shared_ptr<ShardedModel> sharded;
  world.together(
      [&] { sharded = std::make_shared<ShardedModel>(options.source.path, options.source.loading()); });
  world.require_same("models", identity_of(*sharded));
  model.emplace(sharded);

  ShardPlan plan;
  std::vector<NamedTensor> named;
  world.together([&] {
    plan = read_shard_plan(options.plan, sharded->archive.program(), world.size());
    named = options.call.gather(*model);
    sharded->expect(named);
  });
  SessionOptions running = options.call.session();
  running.threads = threads;
  world.require_same("plans", shard_plan_yaml(plan));
  world.require_same("inputs or seeds", text("{} {}", identity_of(named), running.seed));

  sharded->mesh = world.connect(plan.mesh);
  sharded->pins = plan.pins;
  world.together([&] { sharded->prepare(); });
  world.together([&] { session.emplace(*model, running); });
  inputs = inputs_in_order(sharded->archive.program(), sharded->signature, named);
}

std::vector<Tensor> ShardedCall::read_later_inputs(const World& world, const std::string& argument) const {
  const Model::Impl& sharded = *model->impl();
  std::vector<NamedTensor> named;
  std::vector<Tensor> ordered;
  world.together([&] {
    named = cli::gather_inputs(*model, {&argument, 1});
    ordered = inputs_in_order(sharded.archive.program(), sharded.signature, named);
    std::vector<int64_t> values;
    sharded.signature.bind(ordered, values);
  });
  world.require_same("inputs", identity_of(named));
  return ordered;
}

}  // namespace taper::mpi

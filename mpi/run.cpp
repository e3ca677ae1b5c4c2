#include "core/text.h"
#include "mpi_commands.h"
#include "sharded_call.h"
#include "shared/calls.h"

namespace taper::mpi {
namespace {

struct Run {
  void define(cli::Command command) {
    options.define(command);
    command.option(
        "--then", "FILE", later,
        "The inputs of a further call, which finds the model's buffers as the one before left them.\n"
        "May be repeated. The outputs are the last call's");
    command.option("-o,--output", "FILE", output,
                   "A safetensors file for rank 0 to write. Without it, a summary is printed");
  }

  void run() const {
    if (output) cli::refuse_other_formats(*output);
    World::run("run", [&](World& world) {
      ShardedCall call(world, options);
      world.require_same("numbers of calls", text("{}", later.size()));
      std::vector<std::vector<Tensor>> calls = {call.inputs};
      for (const std::string& file : later) calls.push_back(call.read_later_inputs(world, file));
      std::vector<Tensor> outputs;
      for (const std::vector<Tensor>& inputs : calls) outputs = call.session->run(inputs);
      // Nothing is written until every rank has come through.
      world.any(false);
      world.together([&] {
        if (world.rank() == 0) cli::report_outputs(*call.model, outputs, output);
      });
    });
  }

  ShardedOptions options;
  std::vector<std::string> later;
  std::optional<std::string> output;
};

}  // namespace

void add_run_command(cli::Tool& tool) {
  tool.add<Run>("run", "Run a model, sharded over the ranks",
                "  mpirun -n 2 taper-mpi run model.pt2 -i in.safetensors -o out.safetensors\n"
                "  mpirun -n 4 taper-mpi run model.pt2 --shard plan.yaml\n"
                "  mpirun -n 3 taper-mpi run model.pt2 -i prompt.safetensors --then token.safetensors");
}

}  // namespace taper::mpi

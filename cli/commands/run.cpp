#include "commands/commands.h"
#include "shared/calls.h"
#include "shared/options.h"

namespace taper::cli {
namespace {

struct Run {
  void define(Command command) {
    source.define(command);
    call.define(command);
    add_int8_flag(command, source.int8);
    command.option("-o,--output", "FILE", output,
                   "A safetensors file to write. Without it, a summary is printed");
  }

  void run() const {
    if (output) refuse_other_formats(*output);
    run_once(source.load(), call.session(), call.inputs, output);
  }

  ModelOptions source;
  CallOptions call;
  std::optional<std::string> output;
};

}  // namespace

void add_run_command(Tool& tool) {
  tool.add<Run>("run", "Run a model",
                "  taper run model.pt2\n"
                "  taper run model.pt2 -i in.safetensors -o out.safetensors\n"
                "  taper run model.pt2 -i image=cat.npy -i steps=3");
}

}  // namespace taper::cli

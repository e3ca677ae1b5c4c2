#include "commands/commands.h"
#include "core/platform.h"
#include "formats/safetensors.h"
#include "shared/calls.h"
#include "shared/inputs.h"
#include "shared/options.h"
#include "shared/summary.h"
#include "taper/trainer.h"

namespace taper::cli {
namespace {

struct Grad {
  void define(Command command) {
    source.define(command);
    call.define(command);
    command
        .option("--cotangents", "FILE", cotangents,
                "Safetensors named output_0 and so on. A missing one counts as zero")
        .required();
    command.option("-o,--output", "FILE", output,
                   "A safetensors file to write. Without it, a summary is printed");
  }

  void run() const {
    if (output) refuse_other_formats(*output);
    const Model model = source.load();
    const std::vector<NamedTensor> found =
        gradients(model, call.gather(model), read_safetensors(MappedFile(cotangents).bytes(), cotangents),
                  {.threads = call.threads, .pool = nullptr, .seed = static_cast<uint64_t>(call.seed)});
    if (output) return write_safetensors(*output, found);
    for (const auto& [name, tensor] : found) print_summary({name, {}, tensor.dtype(), {}}, tensor);
  }

  ModelOptions source;
  CallOptions call;
  std::string cotangents;
  std::optional<std::string> output;
};

}  // namespace

void add_grad_command(Tool& tool) {
  tool.add<Grad>("grad", "Compute the gradients of inputs and parameters",
                 "  taper grad model.pt2 -i in.safetensors --cotangents cot.safetensors -o grad.safetensors");
}

}  // namespace taper::cli

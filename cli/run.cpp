#include "commands.h"
#include "core/fail.h"
#include "formats/safetensors.h"
#include "inputs.h"
#include "options.h"
#include "summary.h"
#include "taper/session.h"

namespace taper::cli {
namespace {

// Such a name is a slip, and one that could cost the user a model or an input.
void refuse_other_formats(const std::string& path) {
  for (const char* extension : {".pt2", ".npy", ".npz"}) {
    if (path.ends_with(extension)) fail("-o writes safetensors, not {}: try -o out.safetensors", extension);
  }
}

struct Run {
  void define(Command command) {
    source.define(command);
    call.define(command);
    command.option("-o,--output", "FILE", output,
                   "A safetensors file to write. Without it, a summary is printed");
  }

  void run() const {
    if (output) refuse_other_formats(*output);
    const Model model = source.load();
    Session session(model,
                    {.threads = call.threads, .pool = nullptr, .seed = static_cast<uint64_t>(call.seed)});
    const std::vector<Tensor> outputs = session.run_named(gather_inputs(model, call.inputs));
    if (!output) {
      for (size_t i = 0; i < outputs.size(); ++i) print_summary(model.outputs()[i], outputs[i]);
      return;
    }
    std::vector<NamedTensor> named(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) named[i] = {model.outputs()[i].name, outputs[i]};
    write_safetensors(*output, named);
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

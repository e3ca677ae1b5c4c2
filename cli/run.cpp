#include "commands.h"
#include "core/fail.h"
#include "formats/safetensors.h"
#include "inputs.h"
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

}  // namespace

void run_command(const Arguments& arguments) {
  if (arguments.output) refuse_other_formats(*arguments.output);
  const Model model = Model::load(arguments.model, {.program = arguments.program});
  Session session(model, {.threads = arguments.threads, .pool = nullptr});
  const std::vector<Tensor> outputs = session.run_named(gather_inputs(model, arguments.inputs));
  if (!arguments.output) {
    for (size_t i = 0; i < outputs.size(); ++i) print_summary(model.outputs()[i], outputs[i]);
    return;
  }
  std::vector<NamedTensor> named(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) named[i] = {model.outputs()[i].name, outputs[i]};
  write_safetensors(*arguments.output, named);
}

}  // namespace taper::cli

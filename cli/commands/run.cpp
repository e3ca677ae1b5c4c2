#include "api/model_impl.h"
#include "api/named_inputs.h"
#include "commands/commands.h"
#include "commands/top_classes.h"
#include "core/fail.h"
#include "inspect/dump.h"
#include "inspect/find_nan.h"
#include "media/output_files.h"
#include "shared/options.h"
#include "shared/summary.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

struct Run {
  void define(Command command) {
    source.define(command);
    call.define(command);
    add_int8_flag(command, source.int8);
    command.option("-o,--output", "FILE", outputs,
                   "A safetensors file to write, or for one output [NAME=]FILE.npy or FILE.png.\n"
                   "May be repeated. Without it, a summary is printed");
    const Option ranking =
        command.option("--top", "N", top, "Prints the likeliest classes").within(1, INT32_MAX);
    command.option("--labels", "FILE", labels, "Their names, as lines, CSV or JSON; by default the archive's")
        .needs(ranking);
    command.flag("--find-nan", finds_nan, "Names the first node that makes a NaN or an infinity");
    command.option("--dump", "PATTERN", patterns,
                   "Adds the results of these nodes or modules to the outputs. May be repeated");
  }

  void run() const {
    const Model model = source.load();
    std::vector<OutputFile> files;
    for (const std::string& output : outputs) files.emplace_back(model, output);
    const bool keeps_all = std::ranges::any_of(files, &std::string::empty, &OutputFile::name);
    Session session(model, call.session());
    const std::vector<Tensor> inputs =
        inputs_in_order(model.impl()->archive.program(), model.impl()->signature, call.gather(model));
    const std::optional<inspect::Finding> finding =
        finds_nan ? inspect::find_nan(session, inputs) : std::nullopt;
    const std::vector<NamedTensor> dumped =
        patterns.empty() ? std::vector<NamedTensor>() : inspect::dump(session, inputs, patterns);
    const std::vector<Tensor> results = session.run(inputs);

    std::vector<NamedTensor> all;
    for (const Port& port : model.outputs()) all.push_back({port.name, results[all.size()]});
    all.insert(all.end(), dumped.begin(), dumped.end());
    for (const OutputFile& file : files) file.write(all);
    for (size_t at = 0; at < dumped.size() && !keeps_all; ++at)
      print_summary({dumped[at].name, {}, {}, {}}, dumped[at].tensor);
    for (size_t at = 0; at < results.size() && files.empty() && top == 0; ++at)
      print_summary(model.outputs()[at], results[at]);
    if (finding) fail("{}", finding->message);
    if (top > 0) print_top_classes(model, results, top, labels);
    if (finds_nan) print_line("No node makes a NaN or an infinity");
  }

  ModelOptions source;
  CallOptions call;
  std::vector<std::string> outputs;
  int64_t top = 0;
  std::optional<std::string> labels;
  bool finds_nan = false;
  std::vector<std::string> patterns;
};

}  // namespace

void add_run_command(Tool& tool) {
  tool.add<Run>("run", "Run a model",
                "  taper run model.pt2\n"
                "  taper run model.pt2 -i in.safetensors -o out.safetensors\n"
                "  taper run model.pt2 -i image=cat.npy -i steps=3\n"
                "  taper run resnet18.pt2 -i cat.jpg --resize 256 --crop 224 --normalize imagenet --top 5\n"
                "  taper run model.pt2 --find-nan --dump 'layer1.*'");
}

}  // namespace taper::cli

#include "api/check.h"

#include <algorithm>

#include "check/devices.h"
#include "commands/check_report.h"
#include "commands/commands.h"
#include "core/fail.h"
#include "formats/strings.h"
#include "shared/inputs.h"
#include "shared/options.h"
#include "tailor/against.h"

namespace taper::cli {
namespace {

// NAME=8,3,_ has the dtype and the device that the input was exported with.
NamedFake parse_shape(const Model::Impl& model, const std::string& argument) {
  const auto [name, sizes] = parse_shape_option(argument);
  NamedFake fake{name, {}};
  for (const std::optional<int64_t> size : sizes)
    fake.tensor.shape.push_back(size ? Size(*size) : Size("_", 0));
  const std::vector<Port>& ports = model.signature.ports();
  const size_t port = std::ranges::find(ports, fake.name, &Port::name) - ports.begin();
  if (port == ports.size())
    fail("there is no input '{}': the model takes {}", fake.name, model.signature.describe());
  const ExportedGraph& graph = model.archive.program().graph;
  fake.tensor.dtype = ports[port].dtype;
  fake.tensor.device = device_name(graph.values[graph.inputs[model.signature.position(port)].integer].device);
  return fake;
}

struct Check {
  void define(Command command) {
    source.define(command);
    command.option("--shape", "NAME=SIZES", shapes,
                   "An input's shape, as x=8,3,224,224. A size of _ stays symbolic. May be repeated");
    command.option("-i,--input", "INPUT", inputs,
                   "Inputs as for taper run, of which only the shapes are read");
    command.flag("--nodes", nodes, "List every value");
    command.option("--against", "DIR", against, "Also ask whether this tailored build would load the model");
    command.flag("--verify", verify, "Read the whole archive, and compare its checksums");
    add_json_flag(command, json);
    media.define(command);
  }

  void run() const {
    OpenFiles files;
    CheckOptions options{.loading = source.loading(), .list_values = nodes, .verify = verify};
    const std::shared_ptr<Model::Impl> model = read_unprepared(source.path, options.loading);
    for (const std::string& shape : shapes) options.fakes.push_back(parse_shape(*model, shape));
    if (!inputs.empty()) options.tensors = gather_inputs(Model(model), inputs, &files, &media);
    Report report = check(*model, options);
    if (against) {
      const std::string shortfall = tailor::shortfall_of_build(*against, *model, options.loading);
      if (!shortfall.empty()) report.problems.push_back({shortfall, {}});
    }
    if (json) print_report_as_json(report, nodes);
    if (!json) print_report_as_text(report);
    if (!report.problems.empty()) fail("{}", describe_problems(report));
  }

  ModelOptions source;
  std::vector<std::string> shapes;
  std::vector<std::string> inputs;
  MediaOptions media;
  std::optional<std::string> against;
  bool nodes = false;
  bool verify = false;
  bool json = false;
};

}  // namespace

void add_check_command(Tool& tool) {
  tool.add<Check>("check", "Find a model's shapes, costs and problems, without data",
                  "  taper check model.pt2\n"
                  "  taper check model.pt2 --shape x=8,3,224,224 --nodes\n"
                  "  taper check model.pt2 -i in.safetensors --json");
}

}  // namespace taper::cli

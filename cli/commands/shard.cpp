#include "api/sharding_forecast.h"
#include "commands/commands.h"
#include "core/fail.h"
#include "shared/inputs.h"
#include "shared/json.h"
#include "shared/options.h"
#include "shared/terminal.h"
#include "tools/shard_plan.h"

namespace taper::cli {
namespace {

using Collective = ShardingForecast::Collective;

void print_forecast_as_json(const ShardingForecast& forecast, std::span<const int64_t> mesh) {
  Json json;
  json.object([&] {
    json.key("mesh").values(mesh);
    json.key("placements").objects(forecast.sources, [&](const shard::Placed& source) {
      json.key("name").value(source.name);
      json.key("placement").array(source.placements, [&](const shard::Placement& own) {
        json.value(text("{}", own));
      });
    });
    json.key("collectives").objects(forecast.collectives, [&](const Collective& collective) {
      json.key("kind").value(collective.name);
      json.key("axis").value(collective.axis);
      json.key("dtype").value(text("{}", collective.dtype));
      json.key("shape").values(collective.shape);
      json.key("sent_bytes").value(collective.sent);
      json.key("node").value(collective.origin.node);
      json.key("module").value(collective.origin.module);
    });
    json.key("ranks").objects(forecast.ranks, [&](const ShardingForecast::Load& load) {
      json.key("weight_bytes").value(load.weights);
      json.key("activation_bytes").value(load.activations);
      json.key("sent_bytes").value(load.sent);
      json.key("state_bytes").value(load.state);
    });
  });
  print_line(json.line());
}

void print_rank_loads(std::span<const ShardingForecast::Load> loads) {
  std::vector<Row> table = {{"ranks", "weights", "activations", "sent", "state"}};
  for (size_t first = 0, last = 0; first < loads.size(); first = ++last) {
    while (last + 1 < loads.size() && loads[last + 1] == loads[first]) ++last;
    table.push_back({first == last ? text("{}", first) : text("{}-{}", first, last),
                     text("{}", loads[first].weights), text("{}", loads[first].activations),
                     text("{}", loads[first].sent), text("{}", loads[first].state)});
  }
  print_table(table);
}

void print_forecast_as_text(const ShardingForecast& forecast, std::span<const int64_t> mesh) {
  print_line(text("Placements on a mesh of {}", mesh));
  std::vector<Row> table;
  for (const shard::Placed& source : forecast.sources) {
    Row& row = table.emplace_back(1, source.name);
    for (const shard::Placement& placement : source.placements) row.push_back(text("{}", placement));
  }
  print_table(table);
  print_line("");
  print_line(text("Collectives in one call of rank 0: {}", forecast.collectives.size()));
  table = {{"kind", "axis", "tensor", "bytes sent", "after"}};
  for (const Collective& collective : forecast.collectives) {
    table.push_back({std::string(collective.name), text("{}", collective.axis),
                     text("{} {}", collective.dtype, std::span<const int64_t>(collective.shape)),
                     text("{}", collective.sent),
                     text("{} {}", collective.origin.node, collective.origin.module)});
  }
  if (table.size() > 1) print_table(table);
  print_line("");
  print_line("Predicted bytes for each rank");
  print_rank_loads(forecast.ranks);
}

struct Shard {
  void define(Command command) {
    source.define(command);
    command.option("--ranks", "N", ranks, "How many processes. By default, those of the plan's mesh")
        .within(1, shard::kMaxRanks);
    add_shard_option(command, plan_path);
    command.option("-i,--input", "INPUT", inputs,
                   "Inputs whose sizes to plan for, as for run. By default, the export's");
    command.option("-o,--output", "FILE", output, "Write the plan as YAML, for --shard");
    add_json_flag(command, json);
  }

  void run() const {
    if (output && !output->ends_with(".yaml") && !output->ends_with(".yml"))
      fail("-o writes YAML: try -o plan.yaml");
    const auto model = std::make_shared<ShardedModel>(source.path, source.loading());
    ShardPlan plan = read_shard_plan(plan_path, model->archive.program(), ranks);
    model->pins = plan.pins;
    if (!inputs.empty()) model->expect(gather_inputs(Model(model), inputs));
    const ShardingForecast forecast = forecast_sharding(*model, plan.mesh);
    if (output) {
      plan.pins = forecast.sources;
      std::erase_if(plan.pins, [](const shard::Placed& pin) { return !pin.uniform; });
      write_file(*output, {{bytes_of(shard_plan_yaml(plan))}});
    }
    (json ? print_forecast_as_json : print_forecast_as_text)(forecast, plan.mesh);
  }

  ModelOptions source;
  int64_t ranks = 0;
  std::optional<std::string> plan_path;
  std::vector<std::string> inputs;
  std::optional<std::string> output;
  bool json = false;
};

}  // namespace

void add_shard_command(Tool& tool) {
  tool.add<Shard>("shard", "Show how taper-mpi would share a model out",
                  "  taper shard model.pt2 --ranks 4\n"
                  "  taper shard model.pt2 --ranks 2 -o plan.yaml\n"
                  "  taper shard model.pt2 --shard plan.yaml -i in.safetensors --json");
}

}  // namespace taper::cli

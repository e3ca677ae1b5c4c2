#include "check/handled_pass.h"

#include "check/devices.h"

namespace taper {

HandledPass::HandledPass(const Program& program, const Signature& signature, std::span<const int64_t> sizes,
                         const HandlerTable& handlers)
    : FakePass(program, signature, sizes), handlers_(handlers) {
  trust_results();
}

void HandledPass::place(const ExportedValue& value, Device device) { devices_[&value] = canonical(device); }

Device HandledPass::device_of(const ExportedValue& value) const {
  const auto placed = devices_.find(&value);
  return placed != devices_.end() ? placed->second : canonical(value.device);
}

// A subgraph's inputs and outputs are other names for values outside it.
Device HandledPass::device_of(const ExportedArg& arg) {
  const ExportedValue& value = graph().values[arg.integer];
  return device_of(devices_.contains(&value) ? value : *variable(arg).recorded);
}

void HandledPass::run_node(const ExportedNode& node) {
  FakePass::run_node(node);
  for_each_value(node.outputs, [&](const ExportedArg& output) {
    place(graph().values[output.integer], is_higher_order(node) ? device_of(output) : answer_.device);
  });
}

Arg HandledPass::call_operator(const Resolution& resolution, std::span<const Arg> args) {
  std::vector<FakeCall::Operand> operands;
  for (size_t at = 0; at < args.size(); ++at) {
    const ExportedArg* const given = resolution.given[at];
    const std::span<const Arg> items = args[at].flat();
    for (size_t item = 0; item < items.size(); ++item) {
      if (items[item].kind() != Arg::Kind::kTensor) continue;
      const ExportedArg& name = given->kind == ExportedArg::Kind::kList ? given->items[item] : *given;
      const bool is_tensor = name.kind == ExportedArg::Kind::kValue && !items[item].tensor()->weak;
      operands.push_back({resolution.schema.args.items[at].name, items[item].tensor(),
                          is_tensor ? device_of(name) : Device()});
    }
  }
  answer_ = handlers_.answer(*resolution.op, {*resolution.op, resolution.schema, args, operands});
  answer_.device = canonical(resolution.in_place && !operands.empty() ? operands[0].device : answer_.device);
  return answer_.results;
}

}  // namespace taper

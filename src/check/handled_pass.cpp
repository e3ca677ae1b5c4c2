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
  if (placed != devices_.end()) return placed->second;
  for (const auto& [recorded, actual] : moved_) {
    if (recorded == value.device) return actual;
  }
  return canonical(value.device);
}

// A subgraph's inputs and outputs are other names for values outside it.
Device HandledPass::device_of(const ExportedArg& arg) {
  const ExportedValue& value = graph().values[arg.integer];
  return device_of(devices_.contains(&value) ? value : *variable(arg).recorded);
}

void HandledPass::note_operands(const ExportedNode& node) {
  std::vector<std::pair<Device, Device>> moved;
  for_each_value(node.inputs, [&](const ExportedArg& input) {
    const ExportedValue& value = graph().values[input.integer];
    place(value, device_of(input));
    if (device_of(value) != canonical(value.device)) moved.emplace_back(value.device, device_of(value));
  });
  moved_ = std::move(moved);
}

void HandledPass::run_node(const ExportedNode& node) {
  if (&graph() == &bindings_.program().graph) {
    moved_.clear();
    if (is_higher_order(node)) note_operands(node);
  }
  FakePass::run_node(node);
  for_each_value(node.outputs, [&](const ExportedArg& output) {
    place(graph().values[output.integer], is_higher_order(node) ? device_of(output) : answer_.device);
  });
  if (&graph() == &bindings_.program().graph) moved_.clear();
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
  answer_ = handlers_.answer(*resolution.op, {*resolution.op, resolution.schema, args, operands}, answerer_);
  answer_.device = canonical(resolution.in_place && !operands.empty() ? operands[0].device : answer_.device);
  return answer_.results;
}

}  // namespace taper

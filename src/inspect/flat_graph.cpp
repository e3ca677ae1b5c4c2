#include "inspect/flat_graph.h"

#include <algorithm>
#include <set>

#include "edit/nodes.h"

namespace taper::inspect {
namespace {

bool lies_within(std::string_view path, std::string_view module) {
  return path.starts_with(module) && (path.size() == module.size() || path[module.size()] == '.');
}

}  // namespace

FlatGraph::FlatGraph(const Program& program) {
  std::vector<Use> inputs(program.inputs.size());
  for (int64_t at = 0; at < std::ssize(inputs); ++at) inputs[at].input = at;
  outputs = add(program.graph, std::move(inputs), nullptr);
}

// NOLINTNEXTLINE(misc-no-recursion): the reader limits the depth
std::vector<Use> FlatGraph::add(const ExportedGraph& graph, std::vector<Use> inputs,
                                const ExportedNode* outer) {
  std::vector<Use> origins(graph.values.size());
  const auto use_of = [&](const ExportedArg& arg) {
    Use use = edit::is_value(&arg) ? origins[arg.integer] : Use();
    use.arg = &arg;
    use.value = edit::is_value(&arg) ? &graph.values[arg.integer] : nullptr;
    return use;
  };
  const auto name = [&](std::span<const ExportedArg> args, std::span<const Use> uses) {
    for (size_t at = 0; at < std::min(args.size(), uses.size()); ++at) {
      if (edit::is_value(&args[at])) origins[args[at].integer] = uses[at];
    }
  };
  name(graph.inputs, inputs);
  for (const ExportedNode& node : graph.nodes) {
    const auto block = std::ranges::find(node.inputs, ExportedArg::Kind::kGraph, &ExportedArg::kind);
    if (block != node.inputs.end() && node.target.starts_with("higher_order::wrap_with_")) {
      inputs.clear();
      std::transform(block + 1, node.inputs.end(), std::back_inserter(inputs), use_of);
      const bool is_list = node.outputs.size() == 1 && node.outputs[0].kind == ExportedArg::Kind::kList;
      name(is_list ? node.outputs[0].items : node.outputs, add(*block->graph, inputs, outer));
      continue;
    }
    FlatNode flat{.node = &node, .outer = outer};
    for (const ExportedArg* arg : edit::values_among(node.inputs)) flat.operands.push_back(use_of(*arg));
    for (const ExportedArg& arg : node.inputs) {
      if (arg.kind != ExportedArg::Kind::kGraph) continue;
      for (const Use& given : add(*arg.graph, {}, outer != nullptr ? outer : &node)) {
        if (given.maker >= 0) flat.operands.push_back(given);
      }
    }
    for (const ExportedArg* arg : edit::values_among(node.outputs)) {
      origins[arg->integer] = {.maker = std::ssize(nodes), .result = flat.results.size()};
      flat.results.push_back(use_of(*arg));
    }
    nodes.push_back(std::move(flat));
  }
  std::vector<Use> given;
  std::ranges::transform(graph.outputs, std::back_inserter(given), use_of);
  return given;
}

std::map<std::string_view, std::vector<Use>> FlatGraph::module_results() const {
  std::map<std::string_view, std::set<std::pair<int64_t, size_t>>> found;
  const auto note = [&](const Use& use, std::string_view reader) {
    if (use.maker < 0 || use.value->kind != ExportedValue::Kind::kTensor || nodes[use.maker].outer != nullptr)
      return;
    for (std::string_view module = nodes[use.maker].node->module;
         !module.empty() && !lies_within(reader, module);) {
      found[module].emplace(use.maker, use.result);
      const size_t dot = module.rfind('.');
      module = module.substr(0, dot == std::string_view::npos ? 0 : dot);
    }
  };
  for (const FlatNode& node : nodes) {
    // What PyTorch adds to read a size or to assert a type belongs to no module, and is no user.
    const auto is_tensor = [](const Use& result) {
      return result.value->kind == ExportedValue::Kind::kTensor;
    };
    if (std::ranges::none_of(node.results, is_tensor)) continue;
    for (const Use& operand : node.operands) note(operand, node.node->module);
  }
  for (const Use& output : outputs) note(output, {});
  std::map<std::string_view, std::vector<Use>> results;
  for (const auto& [module, places] : found) {
    for (const auto& [maker, result] : places) results[module].push_back(nodes[maker].results[result]);
  }
  return results;
}

}  // namespace taper::inspect

#include "shard/outline.h"

#include "lower/rebuild.h"
#include "ops/layout/views.h"
#include "shard/rules.h"
#include "shard/sizes.h"

namespace taper::shard {
namespace {

// Every rank must know the sizes of what it exchanges.
bool can_be_cut(const Node& node) {
  const auto is_plain = [](Value port) { return std::ranges::none_of(port.shape(), depends_on_data); };
  return !node.op->has_effect() && std::ranges::all_of(ports_of(node), is_plain);
}

Application application_of(Node& node) {
  Application application{&node, {}};
  for (const Value port : ports_of(node)) application.ports.push_back(port->note.outline_id);
  return application;
}

// The primitives that a composite's results need. The last ones are a view for each result, in order.
std::vector<Node*> primitives_of(const Node& composite) {
  const Scratch scratch;
  Tracer::current().set_origin(composite.origin);
  const Arg results = composite.op->apply(composite.args.data());
  const size_t inner = scratch.added().size();
  for (const Arg& result : results.flat()) call(kReshape, {result, result.tensor().shape()});
  const std::span<Node* const> nodes = scratch.added();
  for (size_t at = 0; at < nodes.size(); ++at) {
    Node& node = *nodes[at];
    if (node.op->has_effect()) return {};
    enter(node);
    node.needed = at >= inner;
    if (!node.expansion.empty()) replace(node, Values(node.expansion));
  }
  std::vector<Node*> needed;
  for (size_t at = nodes.size(); at-- > 0;) {
    if (!nodes[at]->needed) continue;
    nodes[at]->for_each_operand([](const Arg& operand) { operand.tensor().node().needed = true; });
    needed.push_back(nodes[at]);
  }
  std::ranges::reverse(needed);
  return needed;
}

void add_parts(Outline& outline, Task& task) {
  const std::vector<Node*> primitives = primitives_of(*task.node);
  if (primitives.empty() ||
      !std::ranges::all_of(primitives, [](const Node* node) { return can_be_cut(*node); }))
    return;
  const size_t inner = primitives.size() - task.results().size();
  for (size_t at = 0; at < primitives.size(); ++at) {
    for (const Value result : primitives[at]->results) {
      result->note.outline_id = at < inner ? std::ssize(outline.values) : task.results()[at - inner];
      if (at < inner) outline.values.push_back({result});
    }
    task.parts.push_back(application_of(*primitives[at]));
  }
}

// New content is wanted as its source lies, just as an operand is as its user takes it.
void add_results(Outline& outline, const Graph& graph) {
  const auto facts_of = [&](Value value) -> Outline::Facts& {
    return outline.values[value->note.outline_id];
  };
  for (const Value output : graph.outputs) {
    if (output.defined()) facts_of(output).returned = true;
  }
  for (const auto [input, content] : graph.writes) {
    const int64_t source = facts_of(input).maker;
    if (outline.tasks[source].is_state) {
      facts_of(content).uses.push_back({source, 0});
    } else {
      facts_of(input).returned = facts_of(content).returned = true;
    }
  }
}

}  // namespace

Outline take_outline(std::span<const int64_t> state) {
  Outline outline;
  for (Node* node : take_nodes()) {
    const int64_t place = std::ssize(outline.tasks);
    for (const Value result : node->results) {
      result->note.outline_id = std::ssize(outline.values);
      outline.values.push_back({result, place});
    }
    Task task{application_of(*node), {}};
    const Role role = node->op->role;
    task.composite = !node->op->primitive && role != Role::kPointwise;
    task.is_state = role == Role::kInput && std::ranges::binary_search(state, node->args[0].integer());
    task.free = node->constant || (role == Role::kInput && !task.is_state) ||
                (role == Role::kView && outline.is_free(task.ports[0]));
    for (int64_t port = 0; port < std::ssize(task.operands()); ++port)
      outline.values[task.ports[port]].uses.push_back({place, port});
    if (can_be_cut(*node) && task.composite) add_parts(outline, task);
    if (can_be_cut(*node) && !task.composite) task.parts.push_back(application_of(*node));
    outline.tasks.push_back(std::move(task));
  }
  add_results(outline, Tracer::current().graph());
  return outline;
}

}  // namespace taper::shard

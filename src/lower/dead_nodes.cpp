#include "lower/passes.h"
#include "lower/rebuild.h"

namespace taper {
namespace {

bool can_run_whole(const Node& node) {
  const Catalog& catalog = Tracer::current().catalog();
  const DType result = node.result_dtype();
  return catalog.implementation(*node.op, node.dtype(), result) != nullptr ||
         catalog.implementation(*node.op, compute_type(node.dtype()),
                                result == DType::kBool ? result : compute_type(result)) != nullptr;
}

void need(Value value, bool exactly) {
  value.node().needed = true;
  value.node().sensitive |= exactly;
}

// Whether a rounding error in an operand can become a step in a result.
bool needs_exact_operands(const Node& node) {
  bool exact = node.sensitive || node.op->jumps || node.results.empty();
  for (const Value result : node.results) exact = exact || !is_float(result.dtype());
  return exact && (node.op->role != Role::kView || node.op->name() != "taper::roughly");
}

}  // namespace

void remove_dead_nodes() {
  Graph& graph = Tracer::current().graph();
  const std::vector<Node*> nodes = take_nodes();
  for (Node* node : nodes) node->needed = node->op->has_effect();
  for_each_result(graph, [&](Value value) { need(value, graph.is_body); });
  for (size_t place = nodes.size(); place-- > 0;) {
    Node& node = *nodes[place];
    if (!node.needed) continue;
    if (node.expansion.empty() || can_run_whole(node)) {
      node.expansion = {};
      const bool exactly = needs_exact_operands(node);
      node.for_each_operand([&](const Arg& operand) { need(operand.tensor(), exactly); });
      continue;
    }
    node.needed = false;
    for (size_t at = 0; at < node.results.size(); ++at) {
      node.results[at]->replacement = node.expansion[at].operator->();
      need(node.expansion[at], node.sensitive);
    }
  }
  for (Node* node : nodes) {
    if (!node->needed) continue;
    enter(*node);
    node->for_each_operand([](const Arg& operand) { ++operand.tensor()->uses; });
    for (const Value result : node->results) result->uses = 0;
    keep(*node);
  }
  follow_results();
  for_each_result(graph, [](Value value) { ++value->uses; });
}

}  // namespace taper

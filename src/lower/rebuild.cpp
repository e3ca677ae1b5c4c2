#include "lower/rebuild.h"

#include <utility>

namespace taper {

std::vector<Node*> take_nodes() { return std::exchange(Tracer::current().graph().nodes, {}); }

Value follow(Value value) {
  while (value->replacement != nullptr) value = Value(*value->replacement);
  return value;
}

void enter(Node& node) {
  node.for_each_operand([](Arg& operand) { operand = follow(operand.tensor()); });
  Tracer::current().set_origin(node.origin);
}

void replace(Node& node, const Arg& results) {
  node.for_each_operand([](const Arg& operand) { --operand.tensor()->uses; });
  for (size_t at = 0; at < node.results.size(); ++at) {
    const Value replacement = results.flat()[at].tensor();
    replacement->uses += node.results[at]->uses;
    node.results[at]->replacement = replacement.operator->();
  }
}

void follow_results() {
  for_each_result(Tracer::current().graph(), [](Value& value) { value = follow(value); });
}

}  // namespace taper

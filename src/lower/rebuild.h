// What passes share. A pass takes the current graph's nodes, and keeps or replaces each in turn:
//
//   for (Node* node : take_nodes()) { enter(*node); ... keep(*node); or replace(*node, results); }
//   follow_results();
#pragma once

#include <vector>

#include "graph/graph.h"

namespace taper {

// Leaves the graph without nodes.
std::vector<Node*> take_nodes();

// What stands for `value` by now.
Value follow(Value value);

// Brings the node's operands up to date, and attributes the next nodes to its origin.
void enter(Node& node);

inline void keep(Node& node) { Tracer::current().append(node); }
void replace(Node& node, const Arg& results);

// Brings the graph's outputs and writes up to date.
void follow_results();

// Calls visit(Value&) on the graph's outputs, and on both sides of its writes.
template <class Visit>
void for_each_result(Graph& graph, const Visit& visit) {
  for (Value& output : graph.outputs) {
    if (output.defined()) visit(output);
  }
  for (Graph::Write& write : graph.writes) {
    visit(write.input);
    visit(write.content);
  }
}

}  // namespace taper

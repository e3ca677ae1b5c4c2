// Asks the primitives' sharding rules.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "shard/placement.h"

namespace taper::shard {

bool has_rule(const Catalog& catalog, const Operator& op);

// A node's ports: its tensor operands, and then its results.
std::vector<Value> ports_of(const Node& node);

// How the other ports must lie for the node to need no communication, given a cut through one of them. The
// units are left open. Empty if there is no such way.
Split split_through(const Node& node, Values ports, int64_t port, const Placement& cut);

// Whether partial sums of its operands give a partial sum of its result, which is no larger.
bool passes_partial_sums(const Node& node);

// The node's arguments with other tensors in them.
std::span<Arg> with_operands(const Node& node, Values operands);

// Adds the nodes that compute this rank's part of the results from its part of the operands.
std::vector<Value> apply_split(const Node& node, const Split& split, Values operands, const MeshAxis& axis);

}  // namespace taper::shard

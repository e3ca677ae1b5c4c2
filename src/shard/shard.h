// Turns the graph of a whole model into that of one rank.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "shard/placement.h"
#include "shard/state.h"

namespace taper::shard {

// A weight or an input, by its place in Program::inputs, with a placement for each axis of the mesh.
struct Placed {
  int64_t input = 0;
  std::string name;
  std::vector<Placement> placements;
  bool uniform = true;  // false if its users take it in different placements, so that a rank needs all of it
};

struct Sharding {
  std::vector<Placed> sources;  // without names

  // For each axis, how many units its seams have. Ranks with equal shares of all those run graphs of one
  // size.
  std::vector<std::vector<int64_t>> units;
};

// The ranks of a mesh count along its last axis first.
std::vector<MeshAxis> axes_of(std::span<const int64_t> mesh, int64_t rank);

// Changes the current graph, in which the first `symbols` rows are the inputs' sizes. A weight's pin that
// cannot be followed is an Error. `mesh` must outlive the plan.
//
// A model with state is called again and again at new sizes, so those stay dynamic unless a pin needs them.
// Any other serves only the present sizes, which lets them be cut too.
Sharding shard_graph(std::span<const MeshAxis> mesh, std::span<const Placed> pins, int64_t symbols,
                     State& state);

}  // namespace taper::shard

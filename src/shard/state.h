// The weights that a model writes, such as a cache of keys. Between calls, a rank keeps only its part of
// each.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "shard/placement.h"

namespace taper::shard {

// By place in Program::inputs, a placement for each axis of the mesh. The first lowering fills them in, and
// later ones keep to them.
using State = std::map<int64_t, std::vector<Placement>>;

// What this rank keeps of `whole`.
Tensor kept_part(Tensor whole, std::span<const Placement> placements, std::span<const MeshAxis> mesh);

}  // namespace taper::shard

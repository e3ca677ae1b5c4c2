// Between any two placements.
#pragma once

#include "shard/placement.h"

namespace taper::shard {

// Adds the nodes that turn this rank's part of a tensor of type `whole` into its part under another
// placement.
Value redistribute(Value local, const TensorType& whole, const Placement& from, const Placement& to,
                   const MeshAxis& axis);

// What a rank that has nothing to add to a reduction holds.
Value neutral(const TensorType& type, Reduction reduction);

}  // namespace taper::shard

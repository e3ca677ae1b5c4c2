// Data parallelism: each rank has the gradients of its own examples.
#pragma once

#include <span>

#include "shard/placement.h"

namespace taper::shard {

// Replaces each defined value by its mean over the ranks, in which this rank counts `weight` times.
void average_over_ranks(std::span<Value> values, Value weight, const MeshAxis& axis);

}  // namespace taper::shard

// Compares two computations in one graph.
#pragma once

#include "graph/value.h"

namespace taper::shard {

// Whether each pair comes from the same values by the same primitives, apart from views that change nothing.
bool computed_alike(Values these, Values those);

}  // namespace taper::shard

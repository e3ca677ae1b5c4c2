// Finds keys and values that a model repeats for the heads of a group.
#pragma once

#include <array>

#include "graph/graph.h"

namespace taper {

// The two, [batch, heads, keys, depth], with as few heads as they were both made from.
std::array<Value, 2> without_repeated_heads(Value key, Value value);

}  // namespace taper

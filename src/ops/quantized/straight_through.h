// Gives a gradient to what has none, such as a rounding.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kStraightThrough;

// The numbers of `content`, with the gradient of `surrogate`.
Value straight_through(Value content, Value surrogate);

}  // namespace taper

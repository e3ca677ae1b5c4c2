// Keeps lowering from sharing a computation with an equal one, or from folding it into a constant.
#pragma once

#include "graph/value.h"

namespace taper {

// `x` itself, as if it were another value for each `occasion`, and no more constant than that.
Value anew(Value x, Value occasion);

}  // namespace taper

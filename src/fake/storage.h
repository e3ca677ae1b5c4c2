// The primitive behind as_strided.
#pragma once

#include "graph/entry.h"

namespace taper {

// Any sizes, strides and offset over a vector.
extern const Operator kStrided;

}  // namespace taper

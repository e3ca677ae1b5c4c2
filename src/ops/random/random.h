// Random tensors. Each node draws anew whenever it runs.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kRandom;

// Uniform in [0, 1), in float64 if `dtype` is that, and otherwise in float32.
Value unit_random(const Shape& shape, DType dtype);

}  // namespace taper

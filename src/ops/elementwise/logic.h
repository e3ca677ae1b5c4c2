// Tests of single elements, beyond the comparisons of ops/elementwise/pointwise.h.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kShiftLeft, kShiftRight;

Value isinf(Value x);
Value isfinite(Value x);

}  // namespace taper

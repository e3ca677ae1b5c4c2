// Division that rounds down, as Python's does.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kGcd;

// Casts both to the dtype that they promote to, and returns it.
DType promote_together(Value& a, Value& b);

// A Python number as `dtype` holds it, which is how PyTorch takes one except to multiply or divide. A tensor
// passes through.
Value held_as(Value x, DType dtype);

Value sign(Value x);  // 0 for a NaN
Value lerp(Value start, Value end, Value weight);
Value floor_div(Value a, Value b);
Value remainder(Value a, Value b);

}  // namespace taper

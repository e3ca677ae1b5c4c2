// Elementary functions beyond those of ops/elementwise/pointwise.h. Integers give float32.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kAtan2, kErfinv, kErfc, kLog2, kLog10, kHypot;

Value atan2(Value y, Value x);
Value hypot(Value a, Value b);
Value erfc(Value x);
Value logaddexp(Value a, Value b);

// x * log(y), but 0 where x is 0 and y is a number.
Value xlogy(Value x, Value y);

}  // namespace taper

// A float's sign and exponent.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kSignBit, kExponent;

// Unlike x < 0, this is true for -0.0.
Value signbit(Value x);
Value copysign(Value magnitude, Value sign);

}  // namespace taper

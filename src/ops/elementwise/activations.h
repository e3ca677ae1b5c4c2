// Activation functions that other definitions build on.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kSigmoid, kSilu, kGelu, kHardswish;

Value relu(Value x);
Value sigmoid(Value x);
Value hardswish(Value x);
Value log_sigmoid(Value x);

}  // namespace taper

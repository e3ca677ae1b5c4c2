// Convolution.
#pragma once

#include "graph/entry.h"

namespace taper {

// Two-dimensional, on channels-last images, with the epilogue of ops/epilogue.h.
extern const Operator kConv;

enum ConvArg { kStrideArg = 7, kDilationArg, kPaddingArg, kOutputArg, kGroupsArg };

}  // namespace taper

// Puts the gradients of a tensor's slices together.
#pragma once

#include <span>

#include "graph/value.h"

namespace taper {

struct SliceGradient {
  Value gradient;
  int64_t dim;
  SymInt start;
  SymInt step;
};

// Their sum, as a gradient of `whole`. Slices that lie side by side are joined, so that splitting a tensor in
// n costs one pass over it and not n. It reorders `slices`.
Value join_slices(Value whole, std::span<SliceGradient> slices);

}  // namespace taper

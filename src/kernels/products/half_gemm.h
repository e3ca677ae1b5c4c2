// Packed weights that are kept in float16 or bfloat16.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// Both are contiguous, with a multiple of kLoopGranule elements.
void widen_halves(Context& context, const View& halves, float* out);

}  // namespace taper::kernels

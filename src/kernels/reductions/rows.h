// float32 kernels that normalise each row. `x` is [rows, width] with contiguous rows; `out` is contiguous.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

void softmax_rows(Context& context, const View& x, const View& out);
void log_softmax_rows(Context& context, const View& x, const View& out);

// `weight` and `bias` are null, or have `width` elements.
void layer_norm_rows(Context& context, const View& x, const float* weight, const float* bias, float epsilon,
                     const View& out);

}  // namespace taper::kernels

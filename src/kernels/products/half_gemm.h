// Matrix products whose packed weights are kept in float16 or bfloat16.
#pragma once

#include "core/context.h"
#include "core/view.h"
#include "kernels/products/epilogue.h"

namespace taper::kernels {

// As gemm. `packed` is what pack_matrix wrote, rounded to a half type.
void half_gemm(Context& context, const View& x, const View& packed, const Epilogue& epilogue,
               const View& out);

// Both are contiguous, with a multiple of kLoopGranule elements.
void widen_halves(Context& context, const View& halves, float* out);

}  // namespace taper::kernels

// Each output is a weighted sum of a few inputs.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// out[i][j][k] = the sum over t of weights[j][t] * x[i][taps[j][t]][k], for dim 1. `taps` is int64, and both
// it and `weights` are contiguous. A negative tap adds nothing, and one past the end is an Error.
Status resample(Context& context, const View& x, int64_t dim, const View& taps, const View& weights,
                const View& out);

// The same on uint8. The weights are int64, in parts of `unit`, which is a power of two.
Status resample_bytes(Context& context, const View& x, int64_t dim, const View& taps, const View& weights,
                      const View& unit, const View& out);

}  // namespace taper::kernels

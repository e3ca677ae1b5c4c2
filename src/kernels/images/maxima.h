// Finds where each window of an image has its maximum.
#pragma once

#include <array>

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// `volumes` is [N, D, H, W, C], and `out` int64 positions in D * H * W. For each of the three dimensions,
// `taps` is int64 [outputs, window], where one outside the volume is left out. All are contiguous. As in
// PyTorch, the first of equal maxima is taken, but the last NaN. T is float, double or int64_t.
template <class T>
Status locate_maxima(Context& context, const View& volumes, const std::array<View, 3>& taps, const View& out);

}  // namespace taper::kernels

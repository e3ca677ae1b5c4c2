// Reads float32 images at points, from the pixels and weights that each dimension contributes.
#pragma once

#include <span>

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

inline constexpr int64_t kMaxSampleTaps = 64;

// `images` is [N, spatial..., C] and `out` [N * points, C]. For each dimension, `pixels` and `weights` are
// [taps, N * points], and the product of those taps is at most kMaxSampleTaps. All are contiguous. A pixel
// outside its image adds nothing, unless `keeps_nan` and its weight is NaN.
void sample(Context& context, const View& images, std::span<const View> pixels, std::span<const View> weights,
            bool keeps_nan, const View& out);

}  // namespace taper::kernels

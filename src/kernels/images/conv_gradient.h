// The gradient of a two-dimensional convolution's filters.
#pragma once

#include "core/context.h"
#include "core/view.h"
#include "kernels/images/window.h"

namespace taper::kernels {

// `x` and `gradient` are contiguous channels-last images, the convolution's input and the gradient of its
// result. `out` is [in_channels / groups * taps, out_channels]. T is float or double.
template <class T>
void filter_gradient(Context& context, const Window& window, int64_t groups, const View& x,
                     const View& gradient, const View& out);

// The same for 3x3 float32 filters without strides or groups, whose channels are multiples of kLineFloats.
void winograd_filter_gradient(Context& context, const Window& window, const View& x, const View& gradient,
                              const View& out);

}  // namespace taper::kernels

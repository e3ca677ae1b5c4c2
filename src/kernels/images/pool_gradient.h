// The gradient of two-dimensional max pooling.
#pragma once

#include "core/context.h"
#include "core/view.h"
#include "kernels/images/window.h"

namespace taper::kernels {

// All are contiguous channels-last images, and `out` is like `x`. As in PyTorch, a window's gradient goes to
// the first of its maxima, or to its last NaN. T is float or double.
template <class T>
Status max_pool_gradient(Context& context, const Window& window, const View& x, const View& gradient,
                         const View& out);

}  // namespace taper::kernels

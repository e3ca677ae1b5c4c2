// float32 pooling on contiguous channels-last images, [N, H, W, C].
#pragma once

#include "core/context.h"
#include "core/view.h"
#include "kernels/images/window.h"

namespace taper::kernels {

// Padding counts as minus infinity, and a NaN wins.
void max_pool(Context& context, const Window& window, const View& x, const View& out);

// Padding counts as zero.
void sum_pool(Context& context, const Window& window, const View& x, const View& out);

}  // namespace taper::kernels

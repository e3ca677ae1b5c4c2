// Copies between layouts.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// The two have the same shape and dtype and any strides, and do not overlap.
void copy(Context& context, const View& from, const View& to);

}  // namespace taper::kernels

// Non-maximum suppression.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// `boxes` is contiguous [N, 4], the best first, each as (x1, y1, x2, y2). A box survives unless its
// intersection over union with an earlier survivor is above `threshold`.
template <class T>
void surviving_boxes(Context& context, const View& boxes, double threshold, bool* survives);

}  // namespace taper::kernels

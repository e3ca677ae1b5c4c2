// What the kinds of max pooling share.
#pragma once

#include "graph/value.h"
#include "ops/images/sliding.h"

namespace taper {

// Where in its plane of channels-last `images` each window has its maximum. For each spatial dimension,
// `taps` is [outputs, window], and one outside the image is left out. PyTorch picks the first of equal
// maxima, but the last NaN.
Value locate_maxima(Value images, Values taps);

// The same for a window that slides.
Value locate_maxima(Value images, const Sliding& sliding);

}  // namespace taper

// What the kinds of max pooling share.
#pragma once

#include "graph/value.h"
#include "ops/images/sliding.h"

namespace taper {

// Of the `positions` that go with `windows`, the one where the maximum over `dims` lies. PyTorch picks the
// first of equal maxima, but the last NaN. `best` is that maximum, broadcastable to `windows`.
Value position_of_maximum(Value windows, Value best, Value positions, const Ints& dims);

// Where in its plane of `images` each of the pooled maxima `best` lies.
Value positions_of_maxima(Value images, Value best, const Sliding& sliding);

}  // namespace taper

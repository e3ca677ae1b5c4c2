// Sorting and searching, along the last dimension. A NaN is the largest.
#pragma once

#include "graph/entry.h"

namespace taper {

// Stable, and ascending.
Value argsort(Value x);
Value sorted(Value x);

// The position of the first maximum or minimum, in a dimension of size 1.
Value first_extreme(Value x, bool largest);

// How many of `sequence` lie below each of `values`, or with `right` not above it. `sequence` is a vector, or
// has the leading sizes of `values`.
Value search_sorted(Value sequence, Value values, bool right);

}  // namespace taper

// Jagged tensors: rows of values, cut into segments by a vector of offsets with one more item than segments.
#pragma once

#include "graph/value.h"

namespace taper {

// As int64. Offsets that decrease, or lie outside `total` rows, are an Error.
Value valid_offsets(Value offsets, SymInt total);

Value segment_lengths(Value offsets);

// For each of `total` rows, how many offsets lie at or before it: one more than its segment's index.
Value segments_begun(Value offsets, SymInt total);

// [segments, length, ...], padded with `fill` and truncated.
Value pad_segments(Value values, Value offsets, SymInt length, Scalar fill);

}  // namespace taper

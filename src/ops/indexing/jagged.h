// Jagged tensors: rows of values, cut into segments by a vector of offsets with one more item than segments.
#pragma once

#include <optional>

#include "graph/value.h"
#include "kernels/reductions/combine.h"

namespace taper {

// As int64. Offsets that decrease, or lie outside `total` rows, are an Error.
Value valid_offsets(Value offsets, SymInt total);

Value segment_starts(Value offsets);
Value segment_lengths(Value offsets);

// The offsets of segments that follow one another from row 0. A negative length is an Error.
Value offsets_of(Value lengths);

struct Segments {
  Value offsets;
  SymInt total;
};

// The same with their total, which depends on data unless it is given. A wrong one is an Error.
Segments segments_of(Value lengths, std::optional<SymInt> total);

// For each of `total` rows, how many offsets lie at or before it: one more than its segment's index.
Value segments_begun(Value offsets, SymInt total);

// For each of `total` rows, how far it lies from the last offset at or before it.
Value positions_in_segments(Value offsets, SymInt total);

// One row for each segment.
Value combine_segments(Value rows, Value offsets, kernels::Combine combine, Scalar identity);

// The same for the sums of a vector.
Value sum_segments(Value values, Value offsets);

// The segments of `into`, each filled from its start in `rows` with at most its length, and then with `fill`.
Value copy_runs(Value rows, Value starts, Value lengths, const Segments& into, Scalar fill = 0);

// [segments, length, ...], padded with `fill` and truncated; and back to `total` rows, with zeros for those
// that were cut off.
Value pad_segments(Value values, Value offsets, SymInt length, Scalar fill);
Value unpad_segments(Value padded, Value offsets, SymInt total);

// The same for segments of segments, with the outermost offsets first.
Value jagged_to_padded(Value values, Values offsets, std::span<const SymInt> lengths, Scalar fill);
Value padded_to_jagged(Value padded, Values offsets, std::optional<SymInt> total);

}  // namespace taper

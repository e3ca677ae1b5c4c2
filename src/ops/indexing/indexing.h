// Reads and writes at positions that a tensor gives.
#pragma once

#include "graph/entry.h"
#include "kernels/indexing/indexing.h"

namespace taper {

extern const Operator kGather, kScatter, kScatterCombine, kWrapIndex;

using kernels::Combine;

// As torch.gather and torch.scatter, but `index` is broadcast to the other dimensions, and `source` to
// `index`. An index outside [0, size) is an Error.
Value gather(Value x, int64_t dim, Value index);
Value scatter(Value x, int64_t dim, Value index, Value source, std::optional<Combine> combine = std::nullopt);

// The corner of `x` that `index` spans, outside `dim`.
Value cropped_to(Value x, Value index, int64_t dim);

// Replaces `dim` by the dimensions of `index`.
Value take(Value x, int64_t dim, Value index);

// Counts negative indices from the end. One outside [-size, size) is an Error.
Value wrap_index(Value index, SymInt size);

// Where a mask is true, counting its elements in order. The length depends on data.
Value true_positions(Value mask);

// The same as coordinates: [count, rank].
Value nonzero(Value x);

// x[indices], with None for a whole dimension.
Value index(Value x, Values indices);
Value index_put(Value x, Values indices, Value values, bool accumulate);

}  // namespace taper

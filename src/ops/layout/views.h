// Views: the primitives that only change strides, and the rearrangements made of them.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kReshape, kPermute, kExpand, kSlice, kWindow, kDiagonal;

// One size may be -1.
Value reshape(Value x, const Shape& shape);
Value permute(Value x, const Ints& order);
Value broadcast_to(Value x, const Shape& shape);

// `length` items from `start` on, all inside the tensor. `step` may be negative.
Value slice(Value x, int64_t dim, SymInt start, SymInt length, SymInt step = 1);

// Sliding windows: `dim` counts them, and a new last dimension runs through one.
Value window(Value x, int64_t dim, SymInt size, SymInt step, SymInt dilation = 1);

// Replaces the last two dimensions, which are equal, by their diagonal.
Value main_diagonal(Value x);

Value transpose(Value x, int64_t a, int64_t b);
Value move_dim(Value x, int64_t from, int64_t to);
Value unsqueeze(Value x, int64_t dim);
Value drop_dim(Value x, int64_t dim);  // of size 1
Value select(Value x, int64_t dim, SymInt index);
Value flip(Value x, int64_t dim);
Value flatten(Value x, int64_t first = 0, int64_t last = -1);
Value unflatten(Value x, int64_t dim, const Shape& sizes);

// Gives a zero-dimensional tensor one dimension, as most operators that take a `dim` do.
inline Value as_vector_at_least(Value x) { return x.rank() == 0 ? flatten(x) : x; }

// Adds dimensions of size 1 at the end, up to `rank`.
Value with_trailing_dims(Value x, int64_t rank);

// As [rows, width], where the dimensions from `first` on make up the width.
Value as_matrix(Value x, int64_t first = -1);

// A vector as a tensor of `rank` dimensions that runs along `dim`.
Value along(Value vector, int64_t dim, int64_t rank);

Ints identity_order(int64_t rank);
Ints inverse_order(const Ints& order);

// A bit for each of `dims`. A repeated one is an Error.
uint32_t dim_mask(const Ints& dims, int64_t rank);

// The other dimensions, in order.
Ints dims_outside(const Ints& dims, int64_t rank);

// Fixes how many tensors an operator gives or how often it unrolls, within a limit.
int64_t piece_count(SymInt count);

// Counts a negative position from the end, without checking it.
SymInt wrap_position(SymInt position, SymInt size);

// What Python's start:end:step selects from `size` items.
struct SliceBounds {
  SymInt start;
  SymInt length;
};
SliceBounds slice_bounds(SymInt size, std::optional<SymInt> start, std::optional<SymInt> end, SymInt step);

}  // namespace taper

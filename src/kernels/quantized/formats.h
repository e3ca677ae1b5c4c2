// The formats of integer weights. pack_integers packs them all.
#pragma once

#include "kernels/products/weight_format.h"
#include "kernels/quantized/integer_matrix.h"

namespace taper::kernels {

// These are for float32 activations. The rows that filters take are the windows.

// Each row is rounded to bytes, with a scale and a zero of its own. They take weights of one group.
extern const WeightFormat kInt8Matrix, kInt8Filters;

// Each group of a row is rounded, without a zero.
extern const WeightFormat kGroupedMatrix, kGroupedFilters;

// The activations stay as they are, and a few weights at a time are widened.
extern const WeightFormat kWidenedMatrix, kWidenedFilters;

// For activations that are bytes already. Layer::plain is [1, 2] or, for a matrix, [rows, 2]: scale and zero.
// The first two take weights of one group, whose depth is in the runs of byte_run(). With results of int32
// they give the plain sums.
extern const WeightFormat kMatrixOnBytes, kFiltersOnBytes;
extern const WeightFormat kGroupsOnBytes;

// With float32 weights, as kDepthwiseFilters packs them.
extern const WeightFormat kDepthwiseOnBytes;

// How many neighbouring bytes of an image a filter reads at a time.
int64_t byte_run(const WeightShape& shape);

void max_pool_bytes(Context& context, const Window& window, const View& x, const View& out);

}  // namespace taper::kernels

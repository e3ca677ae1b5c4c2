// The formats of integer weights. pack_integers packs them all.
#pragma once

#include "kernels/products/weight_format.h"
#include "kernels/quantized/integer_matrix.h"

namespace taper::kernels {

// For float32 activations, a format for matrices and one for filters, whose rows are the windows.
struct FormatPair {
  WeightFormat matrix;
  WeightFormat filters;
};

// The first rounds each row to bytes, with a scale and a zero of its own. It takes matrices of one group. The
// second rounds each group of a row, without a zero.
extern const FormatPair kInt8Rows;
extern const FormatPair kIntegerGroups;

// This leaves the activations as they are, and widens a few weights at a time.
extern const FormatPair kWidenedIntegers;

// For activations that are bytes already. Layer::plain is [1, 2] or, for a matrix, [rows, 2]: scale and zero.
// The first takes matrices of one group, whose depth is in the runs of byte_run(). With results of int32 it
// gives the plain sums.
extern const FormatPair kOnBytes;
extern const WeightFormat kGroupsOnBytes;

// With float32 weights, as kDepthwiseFilters packs them.
extern const WeightFormat kDepthwiseOnBytes;

// How many neighbouring bytes of an image a filter reads at a time.
int64_t byte_run(const WeightShape& shape);

void max_pool_bytes(Context& context, const Window& window, const View& x, const View& out);

}  // namespace taper::kernels

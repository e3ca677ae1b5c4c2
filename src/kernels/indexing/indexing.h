// Reads and writes at positions given by an int64 tensor. A position outside [0, size) is an Error.
#pragma once

#include <cstdint>

#include "core/context.h"
#include "core/view.h"
#include "kernels/reductions/combine.h"

namespace taper::kernels {

// In these, all tensors have one rank, any strides, and the same sizes outside `dim`. An index that is
// broadcast (stride 0) over other dimensions moves whole rows.

// out[i][j][k] = x[i][index[i][j][k]][k], for dim 1. Any dtype.
Status gather(Context& context, const View& x, int64_t dim, const View& index, const View& out);

// out[i][index[i][j][k]][k] = source[i][j][k], for dim 1 and rising j, so the last write wins. Any dtype.
Status scatter(Context& context, int64_t dim, const View& index, const View& source, const View& out);

// As scatter, but combines with what is there. T is float, double or int64_t. A NaN wins in max and min.
template <class T>
Status scatter_combine(Context& context, int64_t dim, const View& index, const View& source, Combine combine,
                       const View& out);

// The positions of the first true elements of a contiguous bool tensor, and then -1 to the end of `out`.
void list_true(const View& mask, const View& out);

}  // namespace taper::kernels

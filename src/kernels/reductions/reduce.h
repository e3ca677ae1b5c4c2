// Reductions over any dimensions. The order of the arithmetic follows from the layout, never from the
// threads.
#pragma once

#include <cstdint>

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// `out` has the rank of `x`, and size 1 in the reduced dimensions. Both have any strides. T is float, double
// or int64_t, which wraps, and for max and min also uint8_t. Reducing nothing gives the identity. A NaN wins
// in max and min.
template <class T>
void reduce_sum(Context& context, const View& x, const View& out);
template <class T>
void reduce_product(Context& context, const View& x, const View& out);
template <class T>
void reduce_max(Context& context, const View& x, const View& out);
template <class T>
void reduce_min(Context& context, const View& x, const View& out);

// From uint8_t to int64_t, or from float to double.
template <class T, class Total>
void sum_widely(Context& context, const View& x, const View& out);

// In float32, from contiguous [images, pixels, channels] to their sums over the pixels, divided.
void channel_means(Context& context, const View& images, float divisor, const View& out);

}  // namespace taper::kernels

// The discrete Fourier transform, in O(n log n) steps at any length.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// Transforms each row of a matrix that is given in two parts, with any strides. The results are contiguous,
// and may have fewer columns: those of the lowest frequencies.
template <class T>
void fft(Context& context, const View& real, const View& imag, const View& real_out, const View& imag_out);

}  // namespace taper::kernels

// Loops over the segments that a contiguous int64 vector of offsets marks off. Offsets that decrease, or lie
// outside the rows, are an Error.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

Status check_offsets(const View& offsets, int64_t rows);

// out[i] = how many offsets are at most i.
Status segments_begun(const View& offsets, const View& out);

// out[i] = i minus the last offset that is at most i, if there is one.
Status positions_in_segments(const View& offsets, const View& out);

// out[s] = the sum of values[offsets[s]] up to values[offsets[s + 1]]. Both are contiguous float32 vectors.
Status sum_segments(Context& context, const View& values, const View& offsets, const View& out);

}  // namespace taper::kernels

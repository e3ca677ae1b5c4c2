// Copies runs of whole rows, as the conversions between jagged and padded tensors do.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// out[offsets[s] + j] = rows[starts[s] + j], for j below lengths[s] and offsets[s + 1] - offsets[s]. All
// other elements become `fill`. The tensors are contiguous, and the three vectors int64. A run outside
// `rows`, and offsets that decrease or leave `out`, are Errors.
Status copy_runs(Context& context, const View& rows, const View& starts, const View& lengths,
                 const View& offsets, const View& fill, const View& out);

}  // namespace taper::kernels

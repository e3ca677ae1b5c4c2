// Pools rows of a float32 table without gathering them first.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// out[b] = the sum, or the maximum, of table[indices[i]] for i in [offsets[b], offsets[b + 1]). An empty bag
// gives zeros. `table` is [count, width] with contiguous rows; the rest are contiguous, with int64 indices
// and offsets. An index outside the table, and offsets that decrease or leave the indices, are Errors.
Status pool_bags(Context& context, const View& table, const View& indices, const View& offsets, bool maximum,
                 const View& out);

}  // namespace taper::kernels

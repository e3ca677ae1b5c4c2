// Shares a run of like items among the threads, when there is enough work to pay for waking them.
#pragma once

#include <cstdint>

#include "core/context.h"

namespace taper::kernels {

using RangeFunction = void(const void* body, int64_t first, int64_t last, int worker);

void run_ranges(Context& context, int64_t count, int64_t work, const void* body, RangeFunction* call);

// Calls body(first, last, worker) on non-empty ranges that cover [0, count). Where they are cut depends on
// the threads, so no result may. `work` is the whole job's, in reads, writes or additions of one element.
template <class Body>
void for_ranges(Context& context, int64_t count, int64_t work, const Body& body) {
  if constexpr (kIsMicrocontroller) return count > 0 && !context.measuring ? body(0, count, 0) : void();
  run_ranges(context, count, work, &body, [](const void* erased, int64_t first, int64_t last, int worker) {
    (*static_cast<const Body*>(erased))(first, last, worker);
  });
}

}  // namespace taper::kernels

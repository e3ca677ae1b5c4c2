// The unit of elementwise work: one function applied to a short contiguous run of elements.
#pragma once

#include <cstdint>

#include "core/status.h"

namespace taper::kernels {

// A loop may read and write up to the next multiple of this many elements, so it needs no tail.
inline constexpr int64_t kLoopGranule = 16;

// out[i] = f(a[i], b[i], c[i]) for i < count, ignoring the operands that f does not take. Pointers are
// aligned to their element only. `out` overlaps no operand. A bool is a byte that is 0 or 1.
using LoopFunction = void(void* out, const void* a, const void* b, const void* c, int64_t count);

// The same for a function that refuses some operands.
using CheckedLoopFunction = Status(void* out, const void* a, const void* b, const void* c, int64_t count);

// One of the two.
struct AnyLoop {
  LoopFunction* plain = nullptr;
  CheckedLoopFunction* checked = nullptr;
};

}  // namespace taper::kernels

// Running totals along the last dimension.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/view.h"

namespace taper::kernels {

// What a running total of T is kept in. As in PyTorch, floats accumulate in double.
template <class T>
using Accumulator = std::conditional_t<std::is_floating_point_v<T>, double, T>;

// out[..., i] = combine(out[..., i - 1], x[..., i]). Both are contiguous.
template <class T, auto kCombine>
void scan_rows(const View& x, const View& out) {
  const int64_t width = x.size(-1);
  const int64_t count = x.numel();
  for (int64_t start = 0; start < count; start += width) {
    Accumulator<T> total = x.as<T>()[start];
    out.as<T>()[start] = static_cast<T>(total);
    for (int64_t at = start + 1; at < start + width; ++at) {
      total = kCombine(total, x.as<T>()[at]);
      out.as<T>()[at] = static_cast<T>(total);
    }
  }
}

}  // namespace taper::kernels

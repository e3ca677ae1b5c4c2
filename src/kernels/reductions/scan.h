// Running totals along the last dimension.
#pragma once

#include <algorithm>
#include <cmath>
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

inline double log_add_exp(double a, double b) {
  if (std::isinf(a) && a == b) return a;
  return std::max(a, b) + std::log1p(std::exp(-std::fabs(a - b)));
}

// The position of the last extreme so far. A NaN is the extreme in both directions.
template <class T>
void running_extreme(const View& x, bool largest, const View& out) {
  const int64_t width = x.size(-1);
  const int64_t count = x.numel();
  for (int64_t start = 0; start < count; start += width) {
    const T* const row = x.as<T>() + start;
    int64_t best = 0;
    T extreme = row[0];
    for (int64_t at = 0; at < width; ++at) {
      if (std::isnan(row[at]) || (largest ? row[at] >= extreme : row[at] <= extreme)) [[unlikely]] {
        best = at;
        extreme = row[at];
      }
      out.as<int64_t>()[start + at] = best;
    }
  }
}

}  // namespace taper::kernels

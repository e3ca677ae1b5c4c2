// The distance from each row of one matrix to each column of another, without a tensor of all the
// differences.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/view.h"
#include "kernels/elementwise/elements.h"
#include "kernels/tasks.h"

namespace taper::kernels {

// Neighbouring columns share a vector of kLanes, and their totals stay in registers.
template <int kLanes, class T, class Take>
void fold_gaps(const T* point, const T* others, int64_t width, int64_t columns, T* out, const Take& take) {
  int64_t column = 0;
  if constexpr (kLanes > 1) {
    using Vector [[gnu::vector_size(kLanes * sizeof(T))]] = T;
    for (; column + 4 * kLanes <= columns; column += 4 * kLanes) {
      Vector totals[4] = {};
      for (int64_t k = 0; k < width; ++k) {
#pragma GCC unroll 4
        for (int64_t at = 0; at < 4; ++at) {
          Vector other;
          std::memcpy(&other, others + k * columns + column + at * kLanes, sizeof(other));
          totals[at] = take(totals[at], point[k] - other);
        }
      }
      std::memcpy(out + column, totals, sizeof(totals));
    }
  }
  for (; column < columns; ++column) {
    T total = 0;
    for (int64_t k = 0; k < width; ++k) total = take(total, point[k] - others[k * columns + column]);
    out[column] = total;
  }
}

// [..., P, M] and [..., M, R] give [..., P, R]. All are contiguous.
template <class T>
void distances(Context& context, const View& a, const View& b, double order, const View& out) {
  if (out.numel() == 0) return;
  const int64_t width = a.size(-1);
  const int64_t columns = out.size(-1);
  const auto power = static_cast<T>(order);
  for_each_item(context, out.numel() / columns, 8 * out.numel() * width, [&](int64_t row, int /*worker*/) {
    T* const results = out.as<T>() + row * columns;
    const T* const point = a.as<T>() + row * width;
    const T* const others = b.as<T>() + row / a.size(-2) * columns * width;
    const auto fold = [&](const auto& take) { fold_gaps<1>(point, others, width, columns, results, take); };
    const auto fold_lanes = [&](const auto& take) {
      fold_gaps<16 / sizeof(T)>(point, others, width, columns, results, take);
    };
    if (order == 0)
      return fold([](T total, T gap) { return total + element::minimum<T>(std::ceil(std::fabs(gap)), 1); });
    if (order == 1) return fold_lanes([](auto total, auto gap) { return total + (gap > -gap ? gap : -gap); });
    if (std::isinf(order))
      return fold([](T total, T gap) { return element::maximum(total, std::fabs(gap)); });
    if (order == 2) fold_lanes([](auto total, auto gap) { return total + gap * gap; });
    if (order != 2) fold([&](T total, T gap) { return total + std::pow(std::fabs(gap), power); });
    for (T& result : std::span(results, columns))
      result = order == 2 ? std::sqrt(result) : std::pow(result, 1 / power);
  });
}

}  // namespace taper::kernels

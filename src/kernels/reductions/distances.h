// The distance from each row of one matrix to each column of another, without a tensor of all the
// differences.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/view.h"
#include "kernels/elementwise/elements.h"
#include "kernels/tasks.h"

namespace taper::kernels {

// Neighbouring columns share a vector, and their totals stay in registers.
template <class T, class Take>
void fold_gaps(const T* point, const T* others, int64_t width, int64_t columns, T* out, const Take& take) {
  constexpr int64_t kBlock = 64 / sizeof(T);
  int64_t column = 0;
  for (; column + kBlock <= columns; column += kBlock) {
    std::array<T, kBlock> totals{};
    for (int64_t k = 0; k < width; ++k) {
      const T own = point[k];
      std::array<T, kBlock> row;
      std::memcpy(row.data(), others + k * columns + column, sizeof(row));
#pragma GCC unroll 16
      for (int64_t c = 0; c < kBlock; ++c) totals[c] = take(totals[c], own - row[c]);
    }
#pragma GCC unroll 16
    for (int64_t c = 0; c < kBlock; ++c) out[column + c] = totals[c];
  }
  for (; column < columns; ++column) {
    out[column] = 0;
    for (int64_t k = 0; k < width; ++k)
      out[column] = take(out[column], point[k] - others[k * columns + column]);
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
    const auto fold = [&](const auto& take) {
      fold_gaps(a.as<T>() + row * width, b.as<T>() + row / a.size(-2) * columns * width, width, columns,
                results, take);
    };
    if (order == 0)
      return fold([](T total, T gap) { return total + element::minimum<T>(std::ceil(std::fabs(gap)), 1); });
    if (order == 1) return fold([](T total, T gap) { return total + std::fabs(gap); });
    if (std::isinf(order))
      return fold([](T total, T gap) { return element::maximum(total, std::fabs(gap)); });
    if (order == 2) fold([](T total, T gap) { return total + gap * gap; });
    if (order != 2) fold([&](T total, T gap) { return total + std::pow(std::fabs(gap), power); });
    for (T& result : std::span(results, columns))
      result = order == 2 ? std::sqrt(result) : std::pow(result, 1 / power);
  });
}

}  // namespace taper::kernels

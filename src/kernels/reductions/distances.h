// The distance from each row of one matrix to each row of another, without a tensor of all the differences.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "core/view.h"
#include "kernels/elementwise/elements.h"
#include "kernels/tasks.h"

namespace taper::kernels {

// In lanes, which the compiler vectorises.
template <bool kSquared, class T>
T sum_of_gaps(const T* a, const T* b, int64_t width) {
  constexpr int64_t kLanes = 8;
  const auto term = [&](int64_t at) {
    return kSquared ? (a[at] - b[at]) * (a[at] - b[at]) : std::fabs(a[at] - b[at]);
  };
  std::array<T, kLanes> sums{};
  int64_t at = 0;
  for (; at + kLanes <= width; at += kLanes) {
    for (int64_t lane = 0; lane < kLanes; ++lane) sums[lane] += term(at + lane);
  }
  T total = ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
  for (; at < width; ++at) total += term(at);
  return total;
}

template <class T>
double distance(const T* a, const T* b, int64_t width, double order) {
  const auto fold = [&](auto combine) {
    double total = 0;
    for (int64_t at = 0; at < width; ++at) total = combine(total, std::fabs(a[at] - b[at]));
    return total;
  };
  if (order == 0)
    return fold([](double total, double gap) { return total + element::minimum(std::ceil(gap), 1.0); });
  if (order == 1) return sum_of_gaps<false>(a, b, width);
  if (order == 2) return std::sqrt(sum_of_gaps<true>(a, b, width));
  if (std::isinf(order)) return fold(element::maximum<double>);
  return std::pow(fold([&](double total, double gap) { return total + std::pow(gap, order); }), 1 / order);
}

// [..., P, M] and [..., R, M] give [..., P, R]. All are contiguous.
template <class T>
void distances(Context& context, const View& a, const View& b, double order, const View& out) {
  if (out.numel() == 0) return;
  const int64_t width = a.size(-1);
  const int64_t columns = out.size(-1);
  constexpr int64_t kCostOfElement = 32;
  for_each_item(
      context, out.numel() / columns, out.numel() * width * kCostOfElement, [&](int64_t row, int /*worker*/) {
        const T* const others = b.as<T>() + row / a.size(-2) * columns * width;
        for (int64_t column = 0; column < columns; ++column) {
          out.as<T>()[row * columns + column] =
              static_cast<T>(distance(a.as<T>() + row * width, others + column * width, width, order));
        }
      });
}

}  // namespace taper::kernels

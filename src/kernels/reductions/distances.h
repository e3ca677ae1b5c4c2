// The distance from each row of one matrix to each row of another, without a tensor of all the differences.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/view.h"
#include "kernels/elementwise/elements.h"
#include "kernels/tasks.h"

namespace taper::kernels {

template <class T>
double distance(const T* a, const T* b, int64_t width, double order) {
  const auto fold = [&](auto combine) {
    double total = 0;
    for (int64_t at = 0; at < width; ++at) total = combine(total, std::fabs(a[at] - b[at]));
    return total;
  };
  if (order == 0)
    return fold([](double total, double gap) { return total + element::minimum(std::ceil(gap), 1.0); });
  if (order == 1) return fold(element::add<double>);
  if (order == 2) return std::sqrt(fold([](double total, double gap) { return total + gap * gap; }));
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

// Orthogonal polynomials by their recurrences. These run in T, so that they overflow where PyTorch's do.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>

#include "kernels/elementwise/elements.h"

namespace taper::kernels::element {

// Starts from 1 and `first`, and takes next(k, term k, term k - 1). A negative degree gives zero.
template <class T, class Next>
T recur(Status& status, T degree, T first, const Next& next) {
  constexpr int64_t kMostSteps = 1 << 24;
  const int64_t n = convert<T, int64_t>(degree);
  if (n <= 0) return n == 0 ? 1 : 0;
  T before = 1;
  T value = first;
  for (int64_t k = 1; k < n && !std::isnan(value); ++k) {
    if (k == kMostSteps) {
      status = {"a polynomial's degree must be at most {}, not {}", kMostSteps, n};
      break;
    }
    before = std::exchange(value, next(static_cast<T>(k), value, before));
  }
  return value;
}

// The four kinds differ only in `first`, their polynomial of degree 1.
template <class T>
T chebyshev(Status& status, T x, T degree, T first) {
  const auto n = static_cast<double>(convert<T, int64_t>(degree));
  if (n <= 8 || !(std::fabs(x) <= 1))
    return recur(status, degree, first, [&](T /*k*/, T value, T before) { return 2 * x * value - before; });
  if (std::fabs(x) == 1) return static_cast<T>(std::pow(x, n) * (1 + n * (first * x - 1)));
  const double angle = std::acos(static_cast<double>(x));
  return static_cast<T>(std::cos(n * angle) + (first - x) * std::sin(n * angle) / std::sin(angle));
}

// The physicists' with a scale of 2, and the probabilists' with 1. PyTorch gives up at a fixed degree.
template <class T>
T hermite(Status& status, T x, T degree, T scale) {
  if (convert<T, int64_t>(degree) > (sizeof(T) == sizeof(float) ? 128 : 512)) return NAN;
  return recur(status, degree, scale * x,
               [&](T k, T value, T before) { return scale * x * value - scale * k * before; });
}

template <class T>
T laguerre(Status& status, T x, T degree) {
  return recur(status, degree, 1 - x,
               [&](T k, T value, T before) { return ((2 * k + (1 - x)) * value - k * before) / (k + 1); });
}

template <class T>
T legendre(Status& status, T x, T degree) {
  return recur(status, degree, x,
               [&](T k, T value, T before) { return ((2 * k + 1) * x * value - k * before) / (k + 1); });
}

}  // namespace taper::kernels::element

// What the less common elementwise primitives do to one element.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>

namespace taper::kernels::element {

template <class T>
T atan2(T y, T x) {
  return std::atan2(y, x);
}
template <class T>
T hypot(T a, T b) {
  return std::hypot(a, b);
}
template <class T>
T log2(T x) {
  return std::log2(x);
}
template <class T>
T log10(T x) {
  return std::log10(x);
}
template <class T>
T erfc(T x) {
  return std::erfc(x);
}
template <class T>
bool sign_bit(T x) {
  return std::signbit(x);
}

template <class T>
int64_t exponent(T x) {
  if (!std::isfinite(x) || x == 0) return 0;
  // No float is subnormal as a double.
  return sizeof(T) == sizeof(float) ? (std::bit_cast<int64_t>(std::fabs(double{x})) >> 52) - 1022
                                    : std::ilogb(x) + 1;
}

// Winitzki's approximation, good to 0.2%, and then Halley's method, which triples the digits at each step.
template <class T>
T erfinv(T y) {
  const double size = std::fabs(y);
  if (!(size < 1)) return size == 1 ? y * INFINITY : NAN;
  constexpr double kShape = 0.147;
  const double logarithm = std::log1p(-size * size);
  const double middle = 2 / (std::numbers::pi * kShape) + logarithm / 2;
  double x = std::sqrt(std::sqrt(middle * middle - logarithm / kShape) - middle);
  for (int step = 0; step < 3; ++step) {
    const double excess = size < 0.5 ? std::erf(x) - size : (1 - size) - std::erfc(x);
    x -= excess / (2 * std::numbers::inv_sqrtpi * std::exp(-x * x) + x * excess);
  }
  return static_cast<T>(std::copysign(x, y));
}

inline int64_t gcd(int64_t a, int64_t b) {
  // Unsigned, because the lowest integer has no positive counterpart.
  const auto magnitude = [](int64_t x) {
    return x < 0 ? -static_cast<uint64_t>(x) : static_cast<uint64_t>(x);
  };
  return static_cast<int64_t>(std::gcd(magnitude(a), magnitude(b)));
}

// A distance that is negative or too long shifts every bit out.
inline int64_t shift_left(int64_t x, int64_t distance) {
  return static_cast<uint64_t>(distance) < 64 ? x << distance : 0;
}
inline int64_t shift_right(int64_t x, int64_t distance) {
  return x >> (static_cast<uint64_t>(distance) < 64 ? distance : 63);
}

}  // namespace taper::kernels::element

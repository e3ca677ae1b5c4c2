// What the elementwise primitives do to one element, for the dtypes and functions that have no SIMD loop. A
// function that can fail takes a Status first.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/status.h"

namespace taper::kernels::element {

// Integers compute as unsigned ones, so that they wrap.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

template <class T>
T add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}
template <class T>
T sub(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}
template <class T>
T mul(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}
template <class T>
T neg(T x) {
  return static_cast<T>(-static_cast<Wrapping<T>>(x));
}
template <class T>
T abs(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::fabs(x);
  return x < 0 ? neg(x) : x;
}
template <class T>
T div(T a, T b) {
  return a / b;
}
template <class T>
T maximum(T a, T b) {
  return a < b || std::isnan(b) ? b : a;
}
template <class T>
T minimum(T a, T b) {
  return b < a || std::isnan(b) ? b : a;
}
template <class T>
bool equal(T a, T b) {
  return a == b;
}
template <class T>
bool less(T a, T b) {
  return a < b;
}
template <class T>
bool less_equal(T a, T b) {
  return a <= b;
}
template <class T>
T where(T a, T b, bool condition) {
  return condition ? a : b;
}

inline int64_t bit_and(int64_t a, int64_t b) { return a & b; }

// The lowest integer divided by -1 would trap.
inline int64_t trunc_div(Status& status, int64_t a, int64_t b) {
  if (b == 0) status = "integer division by zero";
  return b == 0 || b == -1 ? neg(a) : a / b;
}

inline int64_t trunc_remainder(Status& status, int64_t a, int64_t b) {
  return sub(a, mul(trunc_div(status, a, b), b));
}

template <class T>
T fmod(T a, T b) {
  return std::fmod(a, b);
}

template <class T>
T pow(T base, T exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::pow(base, exponent);
  } else {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    T result = 1;
    for (; exponent != 0; exponent /= 2, base = mul(base, base)) {
      if (exponent % 2 != 0) result = mul(result, base);
    }
    return result;
  }
}

inline int64_t wrap_index(Status& status, int64_t index, int64_t size) {
  if (index < -size || index >= size)
    status = {"index {} is out of range for a dimension of size {}", index, size};
  return index < 0 ? index + size : index;
}

template <class From, class To>
To convert(From x) {
  // C++ leaves a float outside the integer's range undefined. This is what PyTorch gives on x86-64.
  if constexpr (std::is_floating_point_v<From> && std::is_same_v<To, int64_t>) {
    if (!(std::fabs(x) < 0x1p63)) return INT64_MIN;
  }
  return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here
}

template <class T>
T floor(T x) {
  return std::floor(x);
}
template <class T>
T round(T x) {
  return std::nearbyint(x);
}
template <class T>
T sqrt(T x) {
  return std::sqrt(x);
}
template <class T>
T exp(T x) {
  return std::exp(x);
}
template <class T>
T expm1(T x) {
  return std::expm1(x);
}
template <class T>
T log(T x) {
  return std::log(x);
}
template <class T>
T log1p(T x) {
  return std::log1p(x);
}
template <class T>
T sin(T x) {
  return std::sin(x);
}
template <class T>
T cos(T x) {
  return std::cos(x);
}
template <class T>
T tanh(T x) {
  return std::tanh(x);
}
template <class T>
T erf(T x) {
  return std::erf(x);
}

}  // namespace taper::kernels::element

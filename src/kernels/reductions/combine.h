// The four ways in which reductions and scatters combine two numbers.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace taper::kernels {

enum class Combine : uint8_t { kSum, kProduct, kMax, kMin };

// Integers wrap, and a NaN wins.
template <Combine How, class T>
T combined(T a, T b) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  if constexpr (How == Combine::kSum) {
    return static_cast<T>(static_cast<Wrapping>(a) + static_cast<Wrapping>(b));
  } else if constexpr (How == Combine::kProduct) {
    return static_cast<T>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b));
  } else {
    const T better = (How == Combine::kMax ? b > a : b < a) ? b : a;
    if constexpr (std::is_integral_v<T>) return better;
    return std::isnan(b) ? b : better;
  }
}

template <Combine How, class T>
consteval T identity_of() {
  using Limits = std::numeric_limits<T>;
  if (How == Combine::kMax) return Limits::has_infinity ? -Limits::infinity() : Limits::min();
  if (How == Combine::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return How == Combine::kSum ? 0 : 1;
}

}  // namespace taper::kernels

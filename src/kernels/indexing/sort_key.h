// An integer that orders as an element does, so that all dtypes and both directions share one sort.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

namespace taper::kernels {

// A NaN is the largest, and the two zeros are equal. It has no more bits than the element.
template <class T>
int64_t sort_key(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
    if (std::isnan(x)) return std::bit_cast<Bits>(T{INFINITY}) + 1;
    const auto magnitude = std::bit_cast<Bits>(std::fabs(x));
    const Bits sign = std::bit_cast<Bits>(x) >> (8 * sizeof(T) - 1);
    return (magnitude ^ sign) - sign;
  } else {
    return x;
  }
}

struct Keyed {
  int64_t key;
  int64_t position;
};

struct ByKey {
  bool stable = false;

  bool operator()(const Keyed& a, const Keyed& b) const {
    return a.key < b.key || (stable && a.key == b.key && a.position < b.position);
  }
};

}  // namespace taper::kernels

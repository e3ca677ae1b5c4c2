// Lets the compiler vectorise a plain loop, which at -O2 it does only for a constant count.
#pragma once

#include <cstdint>

namespace taper::kernels {

// Calls body(i) for each i in [0, count). No call may read what another one writes.
template <class Body>
[[gnu::always_inline]] inline void for_each_lane(int64_t count, const Body& body) {
  constexpr int64_t kLanes = 8;
  int64_t first = 0;
  for (; first + kLanes <= count; first += kLanes) {
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int64_t lane = 0; lane < kLanes; ++lane) body(first + lane);
  }
  for (; first < count; ++first) body(first);
}

}  // namespace taper::kernels

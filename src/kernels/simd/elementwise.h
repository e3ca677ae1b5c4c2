// Makes the body of a LoopFunction from a function of vectors.
#pragma once

#include <cstdint>

#include "kernels/simd/floats.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

template <Floats (*Function)(Floats)>
HWY_INLINE void map(void* out, const void* a, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    store(Function(load(static_cast<const float*>(a) + i)), static_cast<float*>(out) + i);
  }
}

template <Floats (*Function)(Floats, Floats)>
HWY_INLINE void map(void* out, const void* a, const void* b, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    store(Function(load(static_cast<const float*>(a) + i), load(static_cast<const float*>(b) + i)),
          static_cast<float*>(out) + i);
  }
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

#define TAPER_ANY_LANES
#include "kernels/elementwise/float_loops.h"
#include "kernels/simd/halves.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

template <Floats (*Convert)(Halves)>
HWY_INLINE void widen(void* out, const void* a, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    store(Convert(hn::LoadU(kHalves, static_cast<const int16_t*>(a) + i)), static_cast<float*>(out) + i);
  }
}

template <Halves (*Convert)(Floats)>
HWY_INLINE void narrow(void* out, const void* a, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    hn::StoreU(Convert(load(static_cast<const float*>(a) + i)), kHalves, static_cast<int16_t*>(out) + i);
  }
}

}  // namespace

void from_float16_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  widen<widen_float16>(out, a, count);
}

void to_float16_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  narrow<narrow_to_float16>(out, a, count);
}

void from_bfloat16_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  widen<widen_bfloat16>(out, a, count);
}

void to_bfloat16_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  narrow<narrow_to_bfloat16>(out, a, count);
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

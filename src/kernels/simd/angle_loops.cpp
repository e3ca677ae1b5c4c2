#define TAPER_ANY_LANES
#include <cmath>

#include "kernels/elementwise/float_loops.h"
#include "kernels/simd/elementwise.h"
#include "kernels/simd/math.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

// The rare angle that is too large for the vector code goes to `scalar`.
HWY_NOINLINE void map_angles(float* out, const float* angles, int64_t count, int32_t quarter_turns,
                             float (*scalar)(float)) {
  auto large = hn::FirstN(kFloats, 0);
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats x = load(angles + i);
    large = hn::Or(large, hn::Gt(hn::Abs(x), splat(math::kMaxAngle)));
    store(math::turned_sin(x, quarter_turns), out + i);
  }
  if (hn::AllFalse(kFloats, large)) return;
  for (int64_t i = 0; i < count; ++i) {
    if (std::fabs(angles[i]) > math::kMaxAngle) out[i] = scalar(angles[i]);
  }
}

}  // namespace

void sin_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map_angles(static_cast<float*>(out), static_cast<const float*>(a), count, 0, sinf);
}

void cos_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map_angles(static_cast<float*>(out), static_cast<const float*>(a), count, 1, cosf);
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

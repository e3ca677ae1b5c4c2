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

HWY_INLINE Floats vector_expm1(Floats x) {
  // Beyond 20 the 1 is lost in rounding, and the scale could overflow before the result does.
  const math::ExpParts parts = math::exp_parts(at_least(at_most(x, splat(20.0F)), splat(-20.0F)));
  const Floats scale = math::power_of_two(hn::BitCast(kInts, parts.rounded));
  const Floats near = hn::CopySign(hn::MulAdd(scale, parts.fraction, hn::Sub(scale, splat(1.0F))), x);
  return hn::IfThenElse(hn::Gt(x, splat(20.0F)), math::exp(x), near);
}

// The second term restores what 1 + x rounded away.
HWY_INLINE Floats vector_log1p(Floats x) {
  const Floats sum = hn::Add(x, splat(1.0F));
  const Floats lost = hn::Div(hn::Sub(x, hn::Sub(sum, splat(1.0F))), sum);
  return hn::CopySign(hn::Add(math::log(sum), hn::IfThenZeroElse(hn::IsNaN(lost), lost)), x);
}

}  // namespace

void expm1_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<vector_expm1>(out, a, count);
}

void log1p_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<vector_log1p>(out, a, count);
}

void sin_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map_angles(static_cast<float*>(out), static_cast<const float*>(a), count, 0, sinf);
}

void cos_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map_angles(static_cast<float*>(out), static_cast<const float*>(a), count, 1, cosf);
}

void exp_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::exp>(out, a, count);
}

void log_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::log>(out, a, count);
}

void tanh_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::tanh>(out, a, count);
}

void erf_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::erf>(out, a, count);
}

void sigmoid_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::sigmoid>(out, a, count);
}

void silu_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::silu>(out, a, count);
}

void gelu_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::gelu>(out, a, count);
}

void hardswish_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::hardswish>(out, a, count);
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

#define TAPER_ANY_LANES
#include <numbers>

#include "kernels/elementwise/float_loops.h"
#include "kernels/simd/elementwise.h"
#include "kernels/simd/math.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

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
  const Floats lost = divide(hn::Sub(x, hn::Sub(sum, splat(1.0F))), sum);
  return hn::CopySign(hn::Add(math::log(sum), hn::IfThenZeroElse(hn::IsNaN(lost), lost)), x);
}

// Exact at whole numbers. Two factors reach the subnormals and infinity.
HWY_INLINE Floats vector_exp2(Floats x) {
  x = at_least(at_most(x, splat(129)), splat(-151));
  const Floats rounded = hn::Add(x, splat(math::kRounder));
  const Floats rest = hn::Sub(x, hn::Sub(rounded, splat(math::kRounder)));
  const Floats fraction = math::small_expm1(hn::Mul(rest, splat(std::numbers::ln2_v<float>)));
  const auto whole = hn::BitCast(kInts, rounded);
  const auto half = hn::ShiftRight<1>(whole);
  return hn::Mul(hn::Mul(hn::Add(fraction, splat(1)), math::power_of_two(half)),
                 math::power_of_two(hn::Sub(whole, half)));
}

// Taylor's series, on an angle that is turned to within an eighth of a half turn from 0.
HWY_INLINE Floats vector_atan2(Floats y, Floats x) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const auto steep = hn::Gt(hn::Abs(y), hn::Abs(x));
  const Floats low = hn::IfThenElse(steep, hn::Abs(x), hn::Abs(y));
  const Floats high = hn::IfThenElse(steep, hn::Abs(y), hn::Abs(x));
  const Floats on_diagonal = hn::IfThenZeroElse(hn::Eq(low, splat(0)), splat(1));  // two zeros or infinities
  const Floats slope = hn::IfThenElse(hn::Eq(low, high), on_diagonal, divide(low, high));
  const auto turns = hn::Gt(slope, splat(0.414213562F));
  const Floats t = hn::IfThenElse(turns, divide(hn::Sub(slope, splat(1)), hn::Add(slope, splat(1))), slope);
  const Floats square = hn::Mul(t, t);
  const Floats curve = math::polynomial(square, -1.0F / 3, 1.0F / 5, -1.0F / 7, 1.0F / 9, -1.0F / 11,
                                        1.0F / 13, -1.0F / 15, 1.0F / 17);
  Floats angle = hn::Add(hn::MulAdd(hn::Mul(t, square), curve, t), hn::IfThenElseZero(turns, splat(kPi / 4)));
  angle = hn::IfThenElse(steep, hn::Sub(splat(kPi / 2), angle), angle);
  const auto behind = hn::RebindMask(kFloats, hn::Lt(hn::BitCast(kInts, x), hn::Zero(kInts)));
  return hn::CopySign(hn::IfThenElse(behind, hn::Sub(splat(kPi), angle), angle), y);
}

// The square is split into an exact part and a small one, or its rounding would show far from zero.
HWY_INLINE Floats vector_erfc(Floats x) {
  const Floats size = at_most(hn::Abs(x), splat(10.5F));
  const Floats t = divide(splat(4), hn::MulAdd(size, splat(std::numbers::sqrt2_v<float>), splat(4)));
  const Floats head = hn::And(size, hn::BitCast(kFloats, hn::Set(kInts, -4096)));
  const Floats rest = math::exp(hn::Mul(hn::Sub(head, size), hn::Add(head, size)));
  const Floats tail = hn::Mul(hn::Mul(hn::Mul(hn::Add(t, t), math::tail_ratio(t)), rest),
                              math::exp(hn::Neg(hn::Mul(head, head))));
  const Floats far = hn::IfThenElse(hn::Lt(x, splat(0)), hn::Sub(splat(2), tail), tail);
  return hn::IfThenElse(hn::Lt(size, splat(0.25F)), hn::Sub(splat(1), math::erf(x)), far);
}

// erfinv(y) / y is smooth in w = -log(1 - y^2) near zero, and in its root beyond.
HWY_INLINE Floats erfinv_ratio(Floats w) {
  const Floats near = math::polynomial(hn::Sub(w, splat(2.5F)), 1.50140936F, 0.246640278F, -0.00417738847F,
                                       -0.00125272523F, 0.000218345887F, -4.97306967e-06F, -3.46309307e-06F,
                                       4.68266974e-07F, 2.32648001e-08F, -8.94141409e-09F);
  const Floats far =
      math::polynomial(hn::Sub(square_root(w), splat(3)), 2.8329768F, 1.00167525F, 0.00944533013F,
                       -0.00764291221F, 0.00568738539F, -0.0035664443F, 0.0014761875F, -0.000121110795F,
                       -0.00027881752F, 0.000161167678F, -2.90351545e-05F);
  const Floats farthest =
      math::polynomial(hn::Sub(square_root(w), splat(7)), 6.86901971F, 1.00859555F, -0.000512947986F,
                       6.40158402e-06F, 6.29123297e-06F, -1.67588916e-06F, 2.49092657e-07F, -4.21238361e-08F,
                       1.55646809e-08F, -2.40774454e-09F);
  const Floats ratio =
      hn::IfThenElse(hn::Lt(w, splat(5)), near, hn::IfThenElse(hn::Lt(w, splat(16)), far, farthest));
  return hn::IfThenElse(hn::Eq(w, splat(math::kInfinity)), w, ratio);
}

HWY_INLINE Floats vector_erfinv(Floats y) {
  return hn::Mul(y, erfinv_ratio(hn::Neg(math::log(hn::Mul(hn::Sub(splat(1), y), hn::Add(splat(1), y))))));
}

HWY_INLINE Floats vector_normal_quantile(Floats p) {
  const Floats w = hn::Neg(math::log(hn::Mul(hn::Mul(p, splat(4)), hn::Sub(splat(1), p))));
  return hn::Mul(hn::Mul(hn::Sub(p, splat(0.5F)), splat(2 * std::numbers::sqrt2_v<float>)), erfinv_ratio(w));
}

}  // namespace

void exp2_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<vector_exp2>(out, a, count);
}

void atan2_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  map<vector_atan2>(out, a, b, count);
}

void erfc_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<vector_erfc>(out, a, count);
}

void erfinv_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<vector_erfinv>(out, a, count);
}

void normal_quantile_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<vector_normal_quantile>(out, a, count);
}

void expm1_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<vector_expm1>(out, a, count);
}

void log1p_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<vector_log1p>(out, a, count);
}

void log_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::log>(out, a, count);
}

void erf_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::erf>(out, a, count);
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

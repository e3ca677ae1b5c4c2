// The float32 loops that work in float64. Each result is then rounded once, so a whole one is exact.
#include <cmath>
#include <numbers>

#include "kernels/elementwise/float_loops.h"
#include "kernels/elementwise/special.h"
#include "kernels/simd/floats.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

#if HWY_HAVE_FLOAT64

constexpr hn::ScalableTag<double> kDoubles;
constexpr hn::ScalableTag<uint64_t> kWords;
constexpr hn::Rebind<float, hn::ScalableTag<double>> kNarrowed;
using Doubles = hn::Vec<hn::ScalableTag<double>>;

// Adding this rounds a small number to an integer, and leaves that integer in the low bits.
constexpr double kWideRounder = 0x1.8p52;

HWY_INLINE Doubles all(double value) { return hn::Set(kDoubles, value); }

template <class... Rest>
HWY_INLINE Doubles series([[maybe_unused]] Doubles x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return all(first);
  } else {
    return hn::MulAdd(series(x, rest...), x, all(first));
  }
}

// By the series of atanh, on a mantissa between sqrt(1/2) and sqrt(2).
HWY_INLINE Doubles precise_log2(Doubles x, Doubles /*unused*/) {
  const auto bits = hn::BitCast(kWords, x);
  const auto biased = hn::ShiftRight<52>(hn::BitCast(kWords, hn::Mul(x, all(std::numbers::sqrt2))));
  const auto shift = hn::Sub(biased, hn::Set(kWords, 1023));
  const Doubles mantissa = hn::BitCast(kDoubles, hn::Sub(bits, hn::ShiftLeft<52>(shift)));
  const Doubles exponent = hn::Sub(
      hn::BitCast(kDoubles, hn::Add(shift, hn::BitCast(kWords, all(kWideRounder)))), all(kWideRounder));
  const Doubles s = hn::Div(hn::Sub(mantissa, all(1)), hn::Add(mantissa, all(1)));
  const Doubles curve = series(hn::Mul(s, s), 1.0, 1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11, 1.0 / 13);
  const Doubles finite = hn::MulAdd(hn::Mul(s, all(2 * std::numbers::log2e)), curve, exponent);
  const Doubles undefined = hn::IfThenElse(hn::Eq(x, all(0)), all(-INFINITY), all(NAN));
  return hn::IfThenElse(hn::Gt(x, all(0)), hn::IfThenElse(hn::Lt(x, all(INFINITY)), finite, x), undefined);
}

HWY_INLINE Doubles precise_log10(Doubles x, Doubles /*unused*/) {
  return hn::Mul(precise_log2(x, x), all(std::numbers::ln2 / std::numbers::ln10));
}

// Within the range of float32.
HWY_INLINE Doubles precise_exp2(Doubles x) {
  x = hn::IfThenElse(hn::Gt(hn::Abs(x), all(200)), hn::CopySign(all(200), x), x);
  const Doubles rounded = hn::Add(x, all(kWideRounder + 1023));
  const Doubles r = hn::Mul(hn::Sub(x, hn::Sub(rounded, all(kWideRounder + 1023))), all(std::numbers::ln2));
  return hn::Mul(hn::BitCast(kDoubles, hn::ShiftLeft<52>(hn::BitCast(kWords, rounded))),
                 series(r, 1.0, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040,
                        1.0 / 40320, 1.0 / 362880));
}

HWY_INLINE auto is_whole(Doubles x) { return hn::Eq(hn::Floor(x), x); }

HWY_INLINE Doubles precise_pow(Doubles x, Doubles y) {
  const Doubles size = hn::Abs(x);
  Doubles power = precise_exp2(hn::Mul(y, precise_log2(size, size)));
  const auto is_one =
      hn::Or(hn::Or(hn::Eq(y, all(0)), hn::Eq(x, all(1))), hn::And(hn::Eq(size, all(1)), hn::Eq(y, y)));
  power = hn::IfThenElse(is_one, all(1), power);
  const auto is_odd = hn::AndNot(is_whole(hn::Mul(y, all(0.5))), is_whole(y));
  const auto is_complex = hn::AndNot(is_whole(y), hn::And(hn::Lt(x, all(0)), hn::Lt(size, all(INFINITY))));
  return hn::IfThenElse(is_complex, all(NAN), hn::IfThenElse(is_odd, hn::CopySign(power, x), power));
}

// An infinity wins over a NaN.
HWY_INLINE Doubles precise_hypot(Doubles a, Doubles b) {
  const auto is_infinite = hn::Or(hn::Eq(hn::Abs(a), all(INFINITY)), hn::Eq(hn::Abs(b), all(INFINITY)));
  return hn::IfThenElse(is_infinite, all(INFINITY), hn::Sqrt(hn::MulAdd(a, a, hn::Mul(b, b))));
}

// Exact where the quotient is small enough, and otherwise NaN.
HWY_INLINE Doubles small_fmod(Doubles a, Doubles b) {
  const Doubles times = hn::Floor(hn::Abs(hn::Div(a, b)));
  const Doubles rest = hn::CopySign(hn::NegMulAdd(times, hn::Abs(b), hn::Abs(a)), a);
  return hn::IfThenElse(hn::Lt(times, all(0x1p28)), rest, all(NAN));
}

HWY_INLINE Doubles precise_log(Doubles x) { return hn::Mul(precise_log2(x, x), all(std::numbers::ln2)); }

// Stirling's series from 8 on. Below that by gamma's recurrence, and below zero by its reflection.
HWY_INLINE Doubles precise_log_gamma(Doubles x, Doubles /*unused*/) {
  constexpr double kPi = std::numbers::pi;
  constexpr double kLogRootOfTwoPi = 0.9189385332046728;
  const auto reflects = hn::Lt(x, all(0));
  Doubles y = hn::IfThenElse(reflects, hn::Sub(all(1), x), x);
  const auto shifts = hn::Lt(y, all(8));
  Doubles skipped = y;
  for (int step = 1; step < 8; ++step) skipped = hn::Mul(skipped, hn::Add(y, all(step)));
  skipped = hn::IfThenElse(shifts, skipped, all(1));
  y = hn::IfThenElse(shifts, hn::Add(y, all(8)), y);
  const Doubles inverse = hn::Div(all(1), y);
  const Doubles tail =
      series(hn::Mul(inverse, inverse), 1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188);
  const Doubles stirling = hn::MulAdd(hn::Sub(y, all(0.5)), precise_log(y),
                                      hn::MulAdd(inverse, tail, hn::Sub(all(kLogRootOfTwoPi), y)));
  const Doubles rest = hn::Abs(hn::Sub(x, hn::Round(x)));
  const Doubles sinc =
      series(hn::Mul(hn::Mul(rest, rest), all(-kPi * kPi)), 1.0, 1.0 / 6, 1.0 / 120, 1.0 / 5040, 1.0 / 362880,
             1.0 / 39916800, 1.0 / 6227020800, 1.0 / 1307674368000);
  const Doubles lost = precise_log(hn::Div(skipped, hn::IfThenElse(reflects, hn::Mul(rest, sinc), all(1))));
  const Doubles result = hn::IfThenElse(reflects, hn::Sub(lost, stirling), hn::Sub(stirling, lost));
  return hn::IfThenElse(hn::Eq(hn::Abs(x), all(INFINITY)), all(INFINITY),
                        hn::IfThenZeroElse(hn::Or(hn::Eq(x, all(1)), hn::Eq(x, all(2))), result));
}

// Of order 0 or 1: the power series up to 10, and Hankel's expansion beyond.
HWY_INLINE Doubles precise_scaled_bessel_i(Doubles x, Doubles order) {
  const auto is_even = hn::Eq(order, all(0));
  const Doubles size = hn::Abs(x);
  const Doubles quarter_square = hn::Mul(hn::Mul(size, size), all(0.25));
  const Doubles inverse = hn::Div(all(1), size);
  Doubles near = all(1);
  _Pragma("GCC unroll 32") for (int k = 20; k > 0; --k) {
    const Doubles ratio = hn::IfThenElse(is_even, all(1.0 / (k * k)), all(1.0 / (k * (k + 1))));
    near = hn::MulAdd(near, hn::Mul(quarter_square, ratio), all(1));
  }
  Doubles far = all(1);
  _Pragma("GCC unroll 32") for (int k = 12; k > 0; --k) {
    const double odd = (2 * k - 1) * (2 * k - 1);
    const Doubles ratio = hn::IfThenElse(is_even, all(odd / (8 * k)), all((odd - 4) / (8 * k)));
    far = hn::MulAdd(far, hn::Mul(inverse, ratio), all(1));
  }
  near = hn::Mul(hn::Mul(near, hn::IfThenElse(is_even, all(1), hn::Mul(size, all(0.5)))),
                 precise_exp2(hn::Mul(size, all(-std::numbers::log2e))));
  far = hn::Mul(far, hn::Sqrt(hn::Mul(inverse, all(std::numbers::inv_pi / 2))));
  const Doubles result = hn::IfThenElse(hn::Lt(size, all(10)), near, far);
  return hn::IfThenElse(is_even, result, hn::CopySign(result, x));
}

// Returns whether a result is NaN.
template <Doubles (*Function)(Doubles, Doubles)>
HWY_INLINE bool map_precisely(void* out, const void* a, const void* b, int64_t count) {
  auto has_nan = hn::FirstN(kDoubles, 0);
  for (int64_t i = 0; i < count; i += kLanes / 2) {
    const Doubles y =
        Function(hn::PromoteTo(kDoubles, hn::LoadU(kNarrowed, static_cast<const float*>(a) + i)),
                 hn::PromoteTo(kDoubles, hn::LoadU(kNarrowed, static_cast<const float*>(b) + i)));
    has_nan = hn::Or(has_nan, hn::IsNaN(y));
    hn::StoreU(hn::DemoteTo(kNarrowed, y), kNarrowed, static_cast<float*>(out) + i);
  }
  return !hn::AllFalse(kDoubles, has_nan);
}

#else

double precise_pow(double x, double y) { return std::pow(x, y); }
double precise_log2(double x, double /*unused*/) { return std::log2(x); }
double precise_log10(double x, double /*unused*/) { return std::log10(x); }
double precise_hypot(double a, double b) { return std::hypot(a, b); }
double small_fmod(double a, double b) { return std::fmod(a, b); }
double precise_log_gamma(double x, double /*unused*/) { return element::log_gamma(x); }
double precise_scaled_bessel_i(double x, double order) { return element::scaled_bessel_i(x, order); }

template <double (*Function)(double, double)>
bool map_precisely(void* out, const void* a, const void* b, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    static_cast<float*>(out)[i] =
        static_cast<float>(Function(static_cast<const float*>(a)[i], static_cast<const float*>(b)[i]));
  return false;
}

#endif

}  // namespace

void pow_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  map_precisely<precise_pow>(out, a, b, count);
}

void log2_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map_precisely<precise_log2>(out, a, a, count);
}

void log10_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map_precisely<precise_log10>(out, a, a, count);
}

void hypot_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  map_precisely<precise_hypot>(out, a, b, count);
}

void log_gamma_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map_precisely<precise_log_gamma>(out, a, a, count);
}

void scaled_bessel_i_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  map_precisely<precise_scaled_bessel_i>(out, a, b, count);
}

void fmod_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  if (!map_precisely<small_fmod>(out, a, b, count)) return;
  auto* const rests = static_cast<float*>(out);
  for (int64_t i = 0; i < count; ++i) {
    if (std::isnan(rests[i]))
      rests[i] = fmodf(static_cast<const float*>(a)[i], static_cast<const float*>(b)[i]);
  }
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

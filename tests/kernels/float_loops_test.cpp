#include "kernels/elementwise/float_loops.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/half.h"
#include "kernels/elementwise/rare_elements.h"
#include "kernels/elementwise/special.h"
#include "kernels/support.h"

namespace taper::kernels {
namespace {

using Loop = PerLevel<LoopFunction>;

std::vector<float> special_floats() {
  std::vector<float> values;
  for (const float value : {0.0F,
                            1e-45F,
                            1e-39F,
                            0x1p-126F,
                            1e-20F,
                            0.3F,
                            0.49999997F,
                            0.5F,
                            1.0F,
                            1.5F,
                            2.5F,
                            3.0F,
                            88.72F,
                            88.73F,
                            103.9F,
                            104.1F,
                            8388607.5F,
                            8388609.0F,
                            3e9F,
                            3.4e38F,
                            kInf,
                            kNaN,
                            std::bit_cast<float>(0x7FFFFFFF)}) {
    values.insert(values.end(), {value, -value});
  }
  return values;
}

// Every binade, the range where the functions bend, and the floats nearest to the zeros of sin and cos.
std::vector<float> sample_floats() {
  Random random;
  std::vector<float> values = special_floats();
  for (int i = 0; i < 16000; ++i) {
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(random.integer(0, 0xFFFFFFFF))));
    values.push_back(random.real() * random.pick({1.0F, 5.0F, 15.0F, 110.0F}));
    values.push_back(static_cast<float>(i * std::numbers::pi / 2));
  }
  return values;
}

template <class Out, class In>
std::vector<Out> apply_loop(const Loop& loop, std::vector<In> a, std::vector<In> b = {},
                            std::vector<uint8_t> c = {}) {
  const int64_t count = std::ssize(a);
  const int64_t padded = round_up(count, kLoopGranule);
  a.resize(padded);
  b.resize(padded);
  c.resize(padded);
  std::vector<Out> out(padded);
  loop[host_cpu()](out.data(), a.data(), b.data(), c.data(), count);
  out.resize(count);
  return out;
}

bool same_float(float a, float b) {
  return std::isnan(a) ? std::isnan(b) : std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b);
}

// Zeros, infinities and NaN must be exact. `ulps` gives the bound for the rest, at each argument.
template <class Bound>
void expect_accurate_to(const Loop& loop, double (*exact)(double), Bound ulps) {
  const std::vector<float> x = sample_floats();
  for_each_simd_level([&] {
    const std::vector<float> out = apply_loop<float>(loop, x);
    for (size_t i = 0; i < x.size(); ++i) {
      const double wanted = exact(x[i]);
      const auto rounded = static_cast<float>(wanted);
      if (same_float(out[i], rounded)) continue;
      ASSERT_TRUE(wanted != 0 && std::isfinite(rounded))
          << "at " << x[i] << ": " << out[i] << ", not " << wanted;
      const double ulp = std::ldexp(1.0, std::max(std::ilogb(wanted), -126) - 23);
      ASSERT_LE(std::abs(out[i] - wanted) / ulp, ulps(x[i])) << "at " << x[i] << ": " << out[i];
    }
  });
}

void expect_accurate(const Loop& loop, double (*exact)(double), double ulps) {
  expect_accurate_to(loop, exact, [=](double) { return ulps; });
}

// PyTorch's sigmoid and silu divide by this in float32, so they reach 0 where it overflows.
double one_plus_exp(double x) { return std::isinf(static_cast<float>(std::exp(x))) ? kInf : 1 + std::exp(x); }

TEST(FloatLoops, ExpIsAccurate) { expect_accurate(exp_loop, std::exp, 1.5); }
TEST(FloatLoops, Exp2IsAccurate) { expect_accurate(exp2_loop, std::exp2, 1.5); }
TEST(FloatLoops, LogIsAccurate) { expect_accurate(log_loop, std::log, 1.5); }
TEST(FloatLoops, Expm1IsAccurate) { expect_accurate(expm1_loop, std::expm1, 3); }
TEST(FloatLoops, Log1pIsAccurate) { expect_accurate(log1p_loop, std::log1p, 3); }
TEST(FloatLoops, SinIsAccurateAtAnyAngle) { expect_accurate(sin_loop, std::sin, 3); }
TEST(FloatLoops, CosIsAccurateAtAnyAngle) { expect_accurate(cos_loop, std::cos, 3); }
TEST(FloatLoops, TanhIsAccurate) { expect_accurate(tanh_loop, std::tanh, 3); }
TEST(FloatLoops, ErfIsAccurate) { expect_accurate(erf_loop, std::erf, 2); }
TEST(FloatLoops, ErfcIsAccurateInItsTail) { expect_accurate(erfc_loop, std::erfc, 9); }
TEST(FloatLoops, ErfinvIsAccurate) { expect_accurate(erfinv_loop, element::erfinv<double>, 5); }

TEST(FloatLoops, NormalQuantileIsAccurateInItsTails) {
  expect_accurate(normal_quantile_loop, element::normal_quantile, 5);
}

TEST(FloatLoops, LogGammaIsAccurateBetweenItsZeros) {
  expect_accurate_to(log_gamma_loop, std::lgamma,
                     [](double x) { return 1 + 1e-3 / std::abs(std::lgamma(x)); });
}

TEST(FloatLoops, ScaledBesselIEqualsTheOneForFloat64) {
  const std::vector<float> x = sample_floats();
  for (const float order : {0.0F, 1.0F}) {
    std::vector<double> wanted(x.size());
    std::ranges::transform(x, wanted.begin(), [&](float at) { return element::scaled_bessel_i(at, order); });
    for_each_simd_level([&] {
      const std::vector<float> out = apply_loop<float>(scaled_bessel_i_loop, x, std::vector(x.size(), order));
      EXPECT_TRUE(all_close(out, wanted, 1e-7, 1e-45));
    });
  }
}

TEST(FloatLoops, Log2AndLog10AreAllButCorrectlyRounded) {
  expect_accurate(log2_loop, std::log2, 0.501);
  expect_accurate(log10_loop, std::log10, 0.501);
}

TEST(FloatLoops, SigmoidAndSiluAreAccurateInBothTails) {
  expect_accurate(
      sigmoid_loop, [](double x) { return 1 / one_plus_exp(-x); }, 3);
  expect_accurate(
      silu_loop, [](double x) { return x / one_plus_exp(-x); }, 4);
}

TEST(FloatLoops, GeluIsAccurateInTheNegativeTail) {
  // One ulp of a negative x moves the result by about x^2 ulps.
  expect_accurate_to(
      gelu_loop, [](double x) { return x * 0.5 * std::erfc(-x / std::numbers::sqrt2); },
      [](double x) { return x < 0 ? 8 + std::min(x * x, 225.0) : 8; });
}

TEST(FloatLoops, HardswishFollowsItsFloat32Formula) {
  expect_accurate(
      hardswish_loop,
      [](double wide) -> double {
        const auto x = static_cast<float>(wide);
        return x * std::clamp(x + 3, 0.0F, 6.0F) / 6.0;
      },
      1);
}

TEST(FloatLoops, SimpleFunctionsAreCorrectlyRounded) {
  expect_accurate(
      neg_loop, [](double x) { return -x; }, -1);
  expect_accurate(abs_loop, std::fabs, -1);
  expect_accurate(floor_loop, std::floor, -1);
  expect_accurate(trunc_loop, std::trunc, -1);
  expect_accurate(round_loop, std::nearbyint, -1);
  expect_accurate(sqrt_loop, std::sqrt, -1);
}

TEST(FloatLoops, FunctionsReachTheirLimitsExactly) {
  using Values = std::vector<float>;
  for_each_simd_level([] {
    EXPECT_EQ(apply_loop<float>(exp_loop, Values{0, -kInf, -1e9}), (Values{1, 0, 0}));
    EXPECT_EQ(apply_loop<float>(cos_loop, Values{0}), Values{1});
    EXPECT_EQ(apply_loop<float>(tanh_loop, Values{kInf, -20}), (Values{1, -1}));
    EXPECT_EQ(apply_loop<float>(erf_loop, Values{kInf, -20}), (Values{1, -1}));
    EXPECT_EQ(apply_loop<float>(sigmoid_loop, Values{-kInf, 0, kInf}), (Values{0, 0.5, 1}));
  });
}

template <class Out, class Plain>
void expect_on_all_pairs(const Loop& loop, Plain plain) {
  std::vector<float> a;
  std::vector<float> b;
  for (const float left : special_floats()) {
    for (const float right : special_floats()) {
      a.push_back(left);
      b.push_back(right);
    }
  }
  for_each_simd_level([&] {
    const std::vector<Out> out = apply_loop<Out>(loop, a, b);
    for (size_t i = 0; i < a.size(); ++i) {
      ASSERT_TRUE(same_float(out[i], plain(a[i], b[i]))) << a[i] << " and " << b[i] << " give " << +out[i];
    }
  });
}

TEST(FloatLoops, ArithmeticEqualsScalarArithmetic) {
  expect_on_all_pairs<float>(add_loop, std::plus());
  expect_on_all_pairs<float>(sub_loop, std::minus());
  expect_on_all_pairs<float>(mul_loop, std::multiplies());
  expect_on_all_pairs<float>(div_loop, std::divides());
}

void expect_accurate_on_pairs(const Loop& loop, double (*exact)(double, double), double ulps) {
  Random random(2);
  std::vector<float> a = sample_floats();
  std::vector<float> b(a.size());
  for (float& right : b)
    right = random.pick({a[random.integer(0, std::ssize(a) - 1)], std::round(random.real(-9, 9))});
  for (const float left : special_floats()) {
    for (const float right : special_floats()) {
      a.push_back(left);
      b.push_back(right);
    }
  }
  for_each_simd_level([&] {
    const std::vector<float> out = apply_loop<float>(loop, a, b);
    for (size_t i = 0; i < a.size(); ++i) {
      const double wanted = exact(a[i], b[i]);
      if (same_float(out[i], static_cast<float>(wanted))) continue;
      ASSERT_TRUE(wanted != 0 && std::isfinite(wanted)) << a[i] << " and " << b[i] << " give " << out[i];
      const double ulp = std::ldexp(1.0, std::max(std::ilogb(wanted), -126) - 23);
      ASSERT_LE(std::abs(out[i] - wanted) / ulp, ulps) << a[i] << " and " << b[i] << " give " << out[i];
    }
  });
}

TEST(FloatLoops, PowIsAllButCorrectlyRounded) { expect_accurate_on_pairs(pow_loop, std::pow, 0.501); }
TEST(FloatLoops, HypotIsAllButCorrectlyRounded) { expect_accurate_on_pairs(hypot_loop, std::hypot, 0.501); }
TEST(FloatLoops, FmodIsExact) { expect_accurate_on_pairs(fmod_loop, std::fmod, -1); }
TEST(FloatLoops, Atan2IsAccurate) { expect_accurate_on_pairs(atan2_loop, std::atan2, 4); }

TEST(FloatLoops, NanWinsInMaximumAndMinimum) {
  expect_on_all_pairs<float>(maximum_loop,
                             [](float a, float b) { return std::isnan(b) ? b : std::max(a, b); });
  expect_on_all_pairs<float>(minimum_loop,
                             [](float a, float b) { return std::isnan(b) ? b : std::min(a, b); });
}

TEST(FloatLoops, ComparisonsGiveZeroOrOne) {
  expect_on_all_pairs<uint8_t>(equal_loop, std::equal_to());
  expect_on_all_pairs<uint8_t>(less_loop, std::less());
  expect_on_all_pairs<uint8_t>(less_equal_loop, std::less_equal());
}

TEST(FloatLoops, SelectTakesTheFirstOperandWhereTrue) {
  Random random;
  const std::vector<float> a = special_floats();
  const std::vector<float> b = elements(random.tensor({std::ssize(a)}));
  const std::vector<uint8_t> c = bytes_of(random.tensor({std::ssize(a)}, DType::kBool));
  for_each_simd_level([&] {
    const std::vector<float> out = apply_loop<float>(select_loop, a, b, c);
    for (size_t i = 0; i < a.size(); ++i) ASSERT_TRUE(same_float(out[i], c[i] != 0 ? a[i] : b[i])) << i;
  });
}

void expect_half_loops(const Loop& widen, const Loop& narrow, float (*from)(uint16_t),
                       uint16_t (*to)(float)) {
  std::vector<uint16_t> halves(65536);
  std::iota(halves.begin(), halves.end(), 0);
  std::vector<float> floats = sample_floats();
  for (const uint16_t bits : halves) {
    const float tie = std::midpoint(from(bits), from(bits + 1));
    floats.insert(floats.end(), {from(bits), tie, std::nextafter(tie, kInf), std::nextafter(tie, -kInf)});
  }
  floats.insert(floats.end(), {65519.996F, 65520.0F, -65520.0F});
  for_each_simd_level([&] {
    const std::vector<float> wide = apply_loop<float>(widen, halves);
    for (const uint16_t bits : halves) ASSERT_TRUE(same_float(wide[bits], from(bits))) << bits;
    const std::vector<uint16_t> narrowed = apply_loop<uint16_t>(narrow, floats);
    for (size_t i = 0; i < floats.size(); ++i) {
      ASSERT_TRUE(same_float(from(narrowed[i]), from(to(floats[i])))) << floats[i];
    }
  });
}

TEST(FloatLoops, HalfConversionsEqualTheScalarOnes) {
  expect_half_loops(from_float16_loop, to_float16_loop, from_float16, to_float16);
  expect_half_loops(from_bfloat16_loop, to_bfloat16_loop, from_bfloat16, to_bfloat16);
}

}  // namespace
}  // namespace taper::kernels

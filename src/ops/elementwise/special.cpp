#include "ops/elementwise/special.h"

#include <cmath>
#include <numbers>

#include "graph/implement.h"
#include "kernels/elementwise/float_loops.h"
#include "kernels/elementwise/special.h"
#include "ops/ops.h"

namespace taper {
namespace {

Value through_float64(const Operator& op, std::initializer_list<Value> operands) {
  return cast(pointwise(op, DType::kFloat64, operands), float_type(result_type(operands)));
}

Value log_gamma(Value x) { return call(kLogGamma, {to_float(x)}); }
Value digamma(Value x) { return through_float64(kDigamma, {x}); }
Value zeta(Value s, Value q) { return through_float64(kZeta, {s, q}); }
Value lower_gamma(Value a, Value x) { return through_float64(kLowerGamma, {a, x}); }
Value upper_gamma(Value a, Value x) { return through_float64(kUpperGamma, {a, x}); }
Value erfcx(Value x) { return through_float64(kErfcx, {x}); }
Value ndtri(Value p) { return call(kNormalQuantile, {to_float(p)}); }
Value airy_ai(Value x) { return through_float64(kAiryAi, {x}); }

// PyTorch rounds pi x to the dtype, which keeps the poles below zero finite.
Value trigamma(Value x) {
  const Value reflected = x < 0.5;
  const Value positive = where(reflected, 1 - x, x);
  const Value tail = where(positive == INFINITY, 0, zeta(2, positive));
  const Value sine = sin(cast(where(reflected, x, 0.5) * std::numbers::pi, DType::kFloat64));
  return where(reflected, cast(pow(std::numbers::pi / sine, 2), x.dtype()) - tail, tail);
}

Value polygamma(int64_t n, Value x) {
  if (n < 0) fail("the order of polygamma must not be negative");
  if (n <= 1) return n == 0 ? digamma(x) : trigamma(to_float(x));
  const double s = static_cast<double>(n) + 1;
  const double factorial = std::exp(kernels::element::log_gamma(s));
  return cast(zeta(s, cast(x, DType::kFloat64)) * (n % 2 == 0 ? -factorial : factorial),
              float_type(x.dtype()));
}

Value mvlgamma(Value x, SymInt p) {
  require(p >= 1, "the dimension of mvlgamma must be at least 1");
  x = to_float(x);
  const Value terms = log_gamma(unsqueeze(x, -1) - cast(iota(p), x.dtype()) / 2);
  return sum(terms, {-1}) + Scalar(p * (p - 1)) * (std::log(std::numbers::pi) / 4);
}

Value ndtr(Value x) { return (1 + erf(to_float(x) * (std::numbers::sqrt2 / 2))) * 0.5; }

Value log_ndtr(Value x) {
  const Value t = cast(x, DType::kFloat64) * (std::numbers::sqrt2 / 2);
  const Value below = t < 0;
  const Value log_tail = log(erfcx(where(below, -t, t)) / 2) - t * t;
  return cast(where(below, log_tail, log1p(-exp(log_tail))), float_type(x.dtype()));
}

Value entr(Value x) {
  x = to_float(x);
  return where(x < 0, -INFINITY, where(x == 0, 0, -x * log(x)));
}

Value xlog1py(Value x, Value y) {
  const DType dtype = float_type(result_type({x, y}));
  x = cast(x, dtype);
  y = cast(y, dtype);
  return where((x == 0) & !isnan(y), 0, x * log1p(y));
}

template <const Operator& kOp, int kOrder>
Value bessel(Value x) {
  return &kOp == &kScaledBesselI ? pointwise(kOp, float_type(x.dtype()), {x, kOrder})
                                 : through_float64(kOp, {x, kOrder});
}

// PyTorch's J and Y have no limit at infinity.
template <const Operator& kOp, int kOrder>
Value oscillating_bessel(Value x) {
  x = to_float(x);
  return where(abs(x) == INFINITY, NAN, bessel<kOp, kOrder>(x));
}

Value i1(Value x) { return exp(abs(to_float(x))) * bessel<kScaledBesselI, 1>(x); }

template <int kOrder>
Value bessel_k(Value x) {
  return exp(-to_float(x)) * bessel<kScaledBesselK, kOrder>(x);
}

Value spherical_bessel_j0(Value x) {
  x = to_float(x);
  return where(x == 0, 1, where(abs(x) == INFINITY, 0, sin(x) / x));
}

}  // namespace

extern constexpr Operator kLogGamma =
    def<"taper::log_gamma(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Loop kLogGammaFloat32 = simd_loop(kLogGamma, kernels::log_gamma_loop);
extern constexpr Loop kLogGammaFloat64 = loop<kernels::element::log_gamma>(kLogGamma);
extern constexpr Operator kDigamma = def<"taper::digamma(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Loop kDigammaFloat64 = loop<kernels::element::digamma>(kDigamma);
extern constexpr Operator kZeta =
    def<"taper::hurwitz_zeta(Tensor s, Tensor q) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Loop kZetaFloat64 = loop<kernels::element::hurwitz_zeta>(kZeta);
extern constexpr Operator kLowerGamma =
    def<"taper::lower_gamma(Tensor a, Tensor x) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Loop kLowerGammaFloat64 = loop<kernels::element::lower_gamma>(kLowerGamma);
extern constexpr Operator kUpperGamma =
    def<"taper::upper_gamma(Tensor a, Tensor x) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Loop kUpperGammaFloat64 = loop<kernels::element::upper_gamma>(kUpperGamma);
extern constexpr Operator kErfcx = def<"taper::erfcx(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Loop kErfcxFloat64 = loop<kernels::element::erfcx>(kErfcx);
extern constexpr Operator kNormalQuantile =
    def<"taper::normal_quantile(Tensor p) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Loop kNormalQuantileFloat32 = simd_loop(kNormalQuantile, kernels::normal_quantile_loop);
extern constexpr Loop kNormalQuantileFloat64 = loop<kernels::element::normal_quantile>(kNormalQuantile);
extern constexpr Operator kBesselJ =
    def<"taper::bessel_j(Tensor x, Tensor order) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Loop kBesselJFloat64 = loop<kernels::element::bessel_j>(kBesselJ);
extern constexpr Operator kBesselY =
    def<"taper::bessel_y(Tensor x, Tensor order) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Loop kBesselYFloat64 = loop<kernels::element::bessel_y>(kBesselY);
extern constexpr Operator kScaledBesselI =
    def<"taper::scaled_bessel_i(Tensor x, Tensor order) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Loop kScaledBesselIFloat32 = simd_loop(kScaledBesselI, kernels::scaled_bessel_i_loop);
extern constexpr Loop kScaledBesselIFloat64 = loop<kernels::element::scaled_bessel_i>(kScaledBesselI);
extern constexpr Operator kScaledBesselK =
    def<"taper::scaled_bessel_k(Tensor x, Tensor order) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Loop kScaledBesselKFloat64 = loop<kernels::element::scaled_bessel_k>(kScaledBesselK);
extern constexpr Operator kAiryAi = def<"taper::airy_ai(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Loop kAiryAiFloat64 = loop<kernels::element::airy_ai>(kAiryAi);

Value i0(Value x) { return exp(abs(to_float(x))) * bessel<kScaledBesselI, 0>(x); }

extern constexpr Operator kAtenLgamma = def<"aten::lgamma(Tensor self) -> Tensor", log_gamma>();
extern constexpr Operator kAtenSpecialGammaln =
    def<"aten::special_gammaln(Tensor self) -> Tensor", log_gamma>();
extern constexpr Operator kAtenDigamma = def<"aten::digamma(Tensor self) -> Tensor", digamma>();
extern constexpr Operator kAtenSpecialDigamma =
    def<"aten::special_digamma(Tensor self) -> Tensor", digamma>();
extern constexpr Operator kAtenSpecialPsi = def<"aten::special_psi(Tensor self) -> Tensor", digamma>();
extern constexpr Operator kAtenPolygamma = def<"aten::polygamma(int n, Tensor self) -> Tensor", polygamma>();
extern constexpr Operator kAtenSpecialPolygamma =
    def<"aten::special_polygamma(int n, Tensor self) -> Tensor", polygamma>();
extern constexpr Operator kAtenMvlgamma = def<"aten::mvlgamma(Tensor self, int p) -> Tensor", mvlgamma>();
extern constexpr Operator kAtenSpecialMultigammaln =
    def<"aten::special_multigammaln(Tensor self, int p) -> Tensor", mvlgamma>();
extern constexpr Operator kAtenIgamma =
    def<"aten::igamma(Tensor self, Tensor other) -> Tensor", lower_gamma>();
extern constexpr Operator kAtenSpecialGammainc =
    def<"aten::special_gammainc(Tensor self, Tensor other) -> Tensor", lower_gamma>();
extern constexpr Operator kAtenIgammac =
    def<"aten::igammac(Tensor self, Tensor other) -> Tensor", upper_gamma>();
extern constexpr Operator kAtenSpecialGammaincc =
    def<"aten::special_gammaincc(Tensor self, Tensor other) -> Tensor", upper_gamma>();
extern constexpr Operator kAtenSpecialZeta =
    def<"aten::special_zeta(Tensor self, Tensor other) -> Tensor", zeta>();
extern constexpr Operator kAtenSpecialErfcx = def<"aten::special_erfcx(Tensor self) -> Tensor", erfcx>();
extern constexpr Operator kAtenSpecialNdtr = def<"aten::special_ndtr(Tensor self) -> Tensor", ndtr>();
extern constexpr Operator kAtenSpecialLogNdtr =
    def<"aten::special_log_ndtr(Tensor self) -> Tensor", log_ndtr>();
extern constexpr Operator kAtenSpecialNdtri = def<"aten::special_ndtri(Tensor self) -> Tensor", ndtri>();
extern constexpr Operator kAtenSpecialEntr = def<"aten::special_entr(Tensor self) -> Tensor", entr>();
extern constexpr Operator kAtenSpecialXlog1py =
    def<"aten::special_xlog1py(Tensor self, Tensor other) -> Tensor", xlog1py>();
extern constexpr Operator kAtenI0 = def<"aten::i0(Tensor self) -> Tensor", i0>();
extern constexpr Operator kAtenSpecialI0 = def<"aten::special_i0(Tensor self) -> Tensor", i0>();
extern constexpr Operator kAtenSpecialModifiedBesselI0 =
    def<"aten::special_modified_bessel_i0(Tensor self) -> Tensor", i0>();
extern constexpr Operator kAtenSpecialI1 = def<"aten::special_i1(Tensor self) -> Tensor", i1>();
extern constexpr Operator kAtenSpecialModifiedBesselI1 =
    def<"aten::special_modified_bessel_i1(Tensor self) -> Tensor", i1>();
extern constexpr Operator kAtenSpecialI0e =
    def<"aten::special_i0e(Tensor self) -> Tensor", bessel<kScaledBesselI, 0>>();
extern constexpr Operator kAtenSpecialI1e =
    def<"aten::special_i1e(Tensor self) -> Tensor", bessel<kScaledBesselI, 1>>();
extern constexpr Operator kAtenSpecialModifiedBesselK0 =
    def<"aten::special_modified_bessel_k0(Tensor self) -> Tensor", bessel_k<0>>();
extern constexpr Operator kAtenSpecialModifiedBesselK1 =
    def<"aten::special_modified_bessel_k1(Tensor self) -> Tensor", bessel_k<1>>();
extern constexpr Operator kAtenSpecialScaledModifiedBesselK0 =
    def<"aten::special_scaled_modified_bessel_k0(Tensor x) -> Tensor", bessel<kScaledBesselK, 0>>();
extern constexpr Operator kAtenSpecialScaledModifiedBesselK1 =
    def<"aten::special_scaled_modified_bessel_k1(Tensor x) -> Tensor", bessel<kScaledBesselK, 1>>();
extern constexpr Operator kAtenSpecialBesselJ0 =
    def<"aten::special_bessel_j0(Tensor self) -> Tensor", oscillating_bessel<kBesselJ, 0>>();
extern constexpr Operator kAtenSpecialBesselJ1 =
    def<"aten::special_bessel_j1(Tensor self) -> Tensor", oscillating_bessel<kBesselJ, 1>>();
extern constexpr Operator kAtenSpecialBesselY0 =
    def<"aten::special_bessel_y0(Tensor self) -> Tensor", oscillating_bessel<kBesselY, 0>>();
extern constexpr Operator kAtenSpecialBesselY1 =
    def<"aten::special_bessel_y1(Tensor self) -> Tensor", oscillating_bessel<kBesselY, 1>>();
extern constexpr Operator kAtenSpecialSphericalBesselJ0 =
    def<"aten::special_spherical_bessel_j0(Tensor x) -> Tensor", spherical_bessel_j0>();
extern constexpr Operator kAtenSpecialAiryAi = def<"aten::special_airy_ai(Tensor x) -> Tensor", airy_ai>();

}  // namespace taper

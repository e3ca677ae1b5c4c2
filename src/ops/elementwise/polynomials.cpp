// The orthogonal polynomials of torch.special. PyTorch gives them no gradient.
#include "kernels/elementwise/polynomials.h"

#include "graph/implement.h"
#include "ops/ops.h"

namespace taper {
namespace {

TensorType polynomial_type(Value x, Value degree, Value variant) {
  binary_type(x, variant);
  return binary_type(x, degree);
}

}  // namespace

extern constexpr Operator kChebyshev =
    def<"taper::chebyshev(Tensor x, Tensor degree, Tensor first) -> Tensor", polynomial_type>(
        Role::kPointwise);
extern constexpr Loop kChebyshevFloat32 = loop<kernels::element::chebyshev<float>>(kChebyshev);
extern constexpr Loop kChebyshevFloat64 = loop<kernels::element::chebyshev<double>>(kChebyshev);
extern constexpr Operator kHermite =
    def<"taper::hermite(Tensor x, Tensor degree, Tensor scale) -> Tensor", polynomial_type>(Role::kPointwise);
extern constexpr Loop kHermiteFloat32 = loop<kernels::element::hermite<float>>(kHermite);
extern constexpr Loop kHermiteFloat64 = loop<kernels::element::hermite<double>>(kHermite);
extern constexpr Operator kLaguerre =
    def<"taper::laguerre(Tensor x, Tensor degree) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Loop kLaguerreFloat32 = loop<kernels::element::laguerre<float>>(kLaguerre);
extern constexpr Loop kLaguerreFloat64 = loop<kernels::element::laguerre<double>>(kLaguerre);
extern constexpr Operator kLegendre =
    def<"taper::legendre(Tensor x, Tensor degree) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Loop kLegendreFloat32 = loop<kernels::element::legendre<float>>(kLegendre);
extern constexpr Loop kLegendreFloat64 = loop<kernels::element::legendre<double>>(kLegendre);

namespace {

DType polynomial_dtype(Value x, Value degree) { return float_type(result_type({x, degree})); }

// The polynomial of degree 1 is kSlope x + kOffset.
template <int kSlope, int kOffset>
Value chebyshev(Value x, Value degree) {
  x = cast(x, polynomial_dtype(x, degree));
  return pointwise(kChebyshev, x.dtype(), {x, degree, kSlope * x + kOffset});
}

template <int kSlope, int kOffset>
Value shifted_chebyshev(Value x, Value degree) {
  x = cast(x, polynomial_dtype(x, degree));
  return chebyshev<kSlope, kOffset>(2 * x - 1, cast(degree, x.dtype()));
}

template <int kScale>
Value hermite(Value x, Value degree) {
  return pointwise(kHermite, polynomial_dtype(x, degree), {x, degree, kScale});
}

Value laguerre(Value x, Value degree) {
  return pointwise(kLaguerre, polynomial_dtype(x, degree), {x, degree});
}
Value legendre(Value x, Value degree) {
  return pointwise(kLegendre, polynomial_dtype(x, degree), {x, degree});
}

}  // namespace

extern constexpr Operator kAtenSpecialChebyshevPolynomialT =
    def<"aten::special_chebyshev_polynomial_t(Tensor x, Tensor n) -> Tensor", chebyshev<1, 0>>();
extern constexpr Operator kAtenSpecialChebyshevPolynomialU =
    def<"aten::special_chebyshev_polynomial_u(Tensor x, Tensor n) -> Tensor", chebyshev<2, 0>>();
extern constexpr Operator kAtenSpecialChebyshevPolynomialV =
    def<"aten::special_chebyshev_polynomial_v(Tensor x, Tensor n) -> Tensor", chebyshev<2, -1>>();
extern constexpr Operator kAtenSpecialChebyshevPolynomialW =
    def<"aten::special_chebyshev_polynomial_w(Tensor x, Tensor n) -> Tensor", chebyshev<2, 1>>();
extern constexpr Operator kAtenSpecialShiftedChebyshevPolynomialT =
    def<"aten::special_shifted_chebyshev_polynomial_t(Tensor x, Tensor n) -> Tensor",
        shifted_chebyshev<1, 0>>();
extern constexpr Operator kAtenSpecialShiftedChebyshevPolynomialU =
    def<"aten::special_shifted_chebyshev_polynomial_u(Tensor x, Tensor n) -> Tensor",
        shifted_chebyshev<2, 0>>();
extern constexpr Operator kAtenSpecialShiftedChebyshevPolynomialV =
    def<"aten::special_shifted_chebyshev_polynomial_v(Tensor x, Tensor n) -> Tensor",
        shifted_chebyshev<2, -1>>();
extern constexpr Operator kAtenSpecialShiftedChebyshevPolynomialW =
    def<"aten::special_shifted_chebyshev_polynomial_w(Tensor x, Tensor n) -> Tensor",
        shifted_chebyshev<2, 1>>();
extern constexpr Operator kAtenSpecialHermitePolynomialH =
    def<"aten::special_hermite_polynomial_h(Tensor x, Tensor n) -> Tensor", hermite<2>>();
extern constexpr Operator kAtenSpecialHermitePolynomialHe =
    def<"aten::special_hermite_polynomial_he(Tensor x, Tensor n) -> Tensor", hermite<1>>();
extern constexpr Operator kAtenSpecialLaguerrePolynomialL =
    def<"aten::special_laguerre_polynomial_l(Tensor x, Tensor n) -> Tensor", laguerre>();
extern constexpr Operator kAtenSpecialLegendrePolynomialP =
    def<"aten::special_legendre_polynomial_p(Tensor x, Tensor n) -> Tensor", legendre>();

}  // namespace taper

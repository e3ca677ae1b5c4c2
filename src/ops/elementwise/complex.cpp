#include "ops/elementwise/complex.h"

#include <cmath>
#include <numbers>

#include "graph/layout.h"
#include "graph/rules.h"
#include "ops/elementwise/elementary.h"
#include "ops/ops.h"

namespace taper {
namespace {

TensorType pairs_type(Value z) {
  if (!is_complex(z.dtype())) fail("{} must be complex", z);
  TensorType type{real_type(z.dtype()), z.shape()};
  type.shape.push_back(2);
  return type;
}

TensorType from_pairs_type(Value pairs) {
  if (pairs.dtype() != DType::kFloat32 && pairs.dtype() != DType::kFloat64)
    fail("the parts of a complex number must be float32 or float64, not {}", pairs.dtype());
  require(pairs.size(-1) == 2, "the last dimension of {} must have size 2", pairs);
  return {complex_type(pairs.dtype()), pairs.shape().slice(0, pairs.rank() - 1)};
}

TensorType complex_number_type(double /*real*/, double /*imag*/) { return {DType::kComplex64, {}}; }

bool pairs_layout(const Node& /*node*/, bool /*exact*/, Layout& layout) {
  layout.offset = layout.offset * 2;
  for (SymInt& stride : layout.strides) stride = stride * 2;
  layout.strides.push_back(1);
  return true;
}

bool from_pairs_layout(const Node& /*node*/, bool /*exact*/, Layout& layout) {
  layout.strides.erase(layout.strides.size() - 1);
  layout.offset = layout.offset / 2;
  for (SymInt& stride : layout.strides) stride = stride / 2;
  return true;
}

bool conjugate_layout(const Node& /*node*/, bool /*exact*/, Layout& /*layout*/) { return true; }

template <const Operator& kInverse>
Value write_inverse(const Node& /*node*/, Value /*operand*/, Value content) {
  return call(kInverse, {content});
}

constexpr ViewRules kAsPairsRules{pairs_layout, write_inverse<kAsComplex>};
constexpr ViewRules kAsComplexRules{from_pairs_layout, write_inverse<kAsPairs>};
constexpr ViewRules kConjugateRules{conjugate_layout, write_inverse<kConjugate>};

Value view_as_real(Value z) { return call(kAsPairs, {z}); }
Value view_as_complex(Value pairs) { return call(kAsComplex, {pairs}); }
Value real_part(Value x) { return parts_of(x).real; }
Value imag_part(Value z) { return select(view_as_real(z), -1, 1); }
Value is_real(Value x) { return !parts_of(x).imag; }

// Whether this shares memory depends on a flag of PyTorch's, which its files leave out. With a conjugate view
// on the way, it is a copy.
Value resolved(Value x) {
  Value base = x;
  while (base.node().op->role == Role::kView && base.node().op != &kConjugate) base = base.node().operand(0);
  return base.node().op == &kConjugate ? rounded(x) : x;
}

Value from_parts(Value real, Value imag) {
  require_same_dtype(real, imag);
  return joined({real, imag});
}

Value polar(Value length, Value angle) { return from_parts(length * cos(angle), length * sin(angle)); }

Value angle_of(Value x) {
  const Complex z = parts_of(to_float(x));
  if (is_complex(x.dtype())) return atan2(z.imag, z.real);
  return where(z.real < 0, std::numbers::pi, where(isnan(z.real), NAN, z.imag));
}

}  // namespace

extern constexpr Operator kAsPairs =
    transient(def<"taper::as_pairs(Tensor z) -> Tensor", pairs_type>(kAsPairsRules));
extern constexpr Operator kAsComplex =
    transient(def<"taper::as_complex(Tensor pairs) -> Tensor", from_pairs_type>(kAsComplexRules));
extern constexpr Operator kConjugate =
    transient(def<"taper::conjugate(Tensor z) -> Tensor", unary_type>(kConjugateRules));
extern constexpr Operator kComplexNumber =
    def<"taper::complex_number(float real, float imag) -> Tensor", complex_number_type>();

Complex parts_of(Value x) {
  if (!is_complex(x.dtype())) return {x, full_like(x, 0)};
  const Value pairs = view_as_real(x);
  return {select(pairs, -1, 0), select(pairs, -1, 1)};
}

Value joined(const Complex& z) { return view_as_complex(as_pairs(z)); }

Value as_pairs(const Complex& z) {
  const Shape shape = broadcast_shapes(z.real.shape(), z.imag.shape());
  return stack(std::array{broadcast_to(z.real, shape), broadcast_to(z.imag, shape)}, -1);
}

Value conjugate(Value x) { return is_complex(x.dtype()) ? call(kConjugate, {x}) : x; }

extern constexpr Operator kAtenViewAsReal =
    def<"aten::view_as_real(Tensor(a) self) -> Tensor(a)", view_as_real>();
extern constexpr Operator kAtenViewAsComplex =
    def<"aten::view_as_complex(Tensor(a) self) -> Tensor(a)", view_as_complex>();
extern constexpr Operator kAtenReal = def<"aten::real(Tensor(a) self) -> Tensor(a)", real_part>();
extern constexpr Operator kAtenImag = def<"aten::imag(Tensor(a) self) -> Tensor(a)", imag_part>();
extern constexpr Operator kAtenIsreal = def<"aten::isreal(Tensor self) -> Tensor", is_real>();
extern constexpr Operator kAtenConj = def<"aten::conj(Tensor(a) self) -> Tensor(a)", conjugate>();
extern constexpr Operator kAtenConjCore = def<"aten::_conj(Tensor(a) self) -> Tensor(a)", conjugate>();
extern constexpr Operator kAtenConjPhysical = def<"aten::conj_physical(Tensor self) -> Tensor", conjugate>();
extern constexpr Operator kAtenConjPhysicalCore =
    def<"aten::_conj_physical(Tensor self) -> Tensor", conjugate>();
extern constexpr Operator kAtenResolveConj =
    def<"aten::resolve_conj(Tensor(a) self) -> Tensor(a)", resolved>();
extern constexpr Operator kAtenResolveNeg = def<"aten::resolve_neg(Tensor(a) self) -> Tensor(a)", resolved>();
extern constexpr Operator kAtenComplex =
    def<"aten::complex(Tensor real, Tensor imag) -> Tensor", from_parts>();
extern constexpr Operator kAtenPolar = def<"aten::polar(Tensor abs, Tensor angle) -> Tensor", polar>();
extern constexpr Operator kAtenAngle = def<"aten::angle(Tensor self) -> Tensor", angle_of>();

}  // namespace taper

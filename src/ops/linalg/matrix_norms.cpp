// Matrix norms and condition numbers.
#include <cmath>

#include "ops/linalg/linalg.h"
#include "ops/linalg/solvers.h"
#include "ops/linalg/spectra.h"
#include "ops/ops.h"
#include "ops/reductions/statistics.h"

namespace taper {
namespace {

// A number, or a name.
struct NormOrder {
  double number = 0;
  std::string_view name;
};

// Over the last two dimensions.
Value norm_of_matrices(Value a, NormOrder order) {
  if (order.name == "fro") return vector_norm(a, 2, {-2, -1});
  if (order.name == "nuc") return sum(singular_values(a), {-1});
  if (!order.name.empty()) fail("'{}' is not a matrix norm", order.name);
  const double size = std::fabs(order.number);
  if (size != 1 && size != 2 && size != INFINITY) fail("{} is not the order of a matrix norm", order.number);
  const Value candidates = size == 2 ? singular_values(a) : sum(abs(a), {size == 1 ? -2 : -1});
  return order.number > 0 ? drop_dim(greatest_magnitude(candidates, -1), -1) : amin(candidates, {-1});
}

Value norm_over(Value a, NormOrder order, const Ints& dims, bool keepdim, Maybe<DType> dtype) {
  require_float(a);
  require_rank(a, 2, kMaxRank);
  if (dims.size() != 2) fail("a matrix norm takes two dimensions, not {}", dims);
  Ints layout = dims_outside(dims, a.rank());
  layout.append(dims);
  const Value norms = norm_of_matrices(permute(cast(a, dtype.value_or(a.dtype())), layout), order);
  return keepdim
             ? reshape(norms,
                       a.shape().with(wrap_dim(dims[0], a.rank()), 1).with(wrap_dim(dims[1], a.rank()), 1))
             : norms;
}

Value numbered_matrix_norm(Value a, double order, const Ints& dims, bool keepdim, Maybe<DType> dtype) {
  return norm_over(a, {order, {}}, dims, keepdim, dtype);
}

Value named_matrix_norm(Value a, std::string_view order, const Ints& dims, bool keepdim, Maybe<DType> dtype) {
  return norm_over(a, {0, order}, dims, keepdim, dtype);
}

Value numbered_norm(Value x, Maybe<double> order, const Maybe<Ints>& dims, bool keepdim, Maybe<DType> dtype) {
  const Ints chosen = dims.value_or(identity_order(x.rank()));
  if (order && chosen.size() == 2) return numbered_matrix_norm(x, *order, chosen, keepdim, dtype);
  return vector_norm(cast(x, dtype.value_or(x.dtype())), order.value_or(2), chosen, keepdim);
}

Value named_norm(Value x, std::string_view order, const Maybe<Ints>& dims, bool keepdim, Maybe<DType> dtype) {
  return named_matrix_norm(x, order, dims.value_or(identity_order(x.rank())), keepdim, dtype);
}

Value nuclear_norm_over(Value a, const Ints& dims, bool keepdim) {
  return named_matrix_norm(a, "nuc", dims, keepdim, {});
}
Value nuclear_norm(Value a, bool keepdim) { return named_norm(a, "nuc", {}, keepdim, {}); }

Value condition_number(Value a, NormOrder order) {
  const Value wide = wide_matrices(a);
  if (decided_true(a.size(-2) * a.size(-1) == 0)) return full(batch_shape(a), 0, a.dtype());
  if (std::fabs(order.number) == 2) {
    const Value values = singular_values(wide);
    const Value ratio = select(values, -1, 0) / select(values, -1, -1);
    return cast(order.number > 0 ? ratio : 1 / ratio, a.dtype());
  }
  const auto [inverses, info] = inverse_with_info(wide, false);
  const Value singular = info != 0;
  const Value finite = where(unsqueeze(unsqueeze(singular, -1), -1), 0, inverses);
  const Value product = norm_of_matrices(wide, order) * norm_of_matrices(finite, order);
  return cast(where(singular | isnan(product), INFINITY, product), a.dtype());
}

Value numbered_cond(Value a, Maybe<double> order) { return condition_number(a, {order.value_or(2), {}}); }
Value named_cond(Value a, std::string_view order) { return condition_number(a, {0, order}); }

}  // namespace

extern constexpr Operator kAtenLinalgMatrixNorm =
    def<"aten::linalg_matrix_norm(Tensor self, Scalar ord, int[] dim=[-2, -1], bool keepdim=False, *, "
        "ScalarType? dtype=None) -> Tensor",
        numbered_matrix_norm>();
extern constexpr Operator kAtenLinalgMatrixNormStrOrd =
    def<"aten::linalg_matrix_norm.str_ord(Tensor self, str ord=\"fro\", int[] dim=[-2, -1], bool "
        "keepdim=False, *, ScalarType? dtype=None) -> Tensor",
        named_matrix_norm>();
extern constexpr Operator kAtenLinalgNorm =
    def<"aten::linalg_norm(Tensor self, Scalar? ord=None, int[1]? dim=None, bool keepdim=False, *, "
        "ScalarType? dtype=None) -> Tensor",
        numbered_norm>();
extern constexpr Operator kAtenLinalgNormOrdStr =
    def<"aten::linalg_norm.ord_str(Tensor self, str ord, int[1]? dim=None, bool keepdim=False, *, "
        "ScalarType? dtype=None) -> Tensor",
        named_norm>();
extern constexpr Operator kAtenNuclearNorm =
    def<"aten::nuclear_norm(Tensor self, bool keepdim=False) -> Tensor", nuclear_norm>();
extern constexpr Operator kAtenNuclearNormDim =
    def<"aten::nuclear_norm.dim(Tensor self, int[2] dim, bool keepdim=False) -> Tensor", nuclear_norm_over>();
extern constexpr Operator kAtenLinalgCond =
    def<"aten::linalg_cond(Tensor self, Scalar? p=None) -> Tensor", numbered_cond>();
extern constexpr Operator kAtenLinalgCondPStr =
    def<"aten::linalg_cond.p_str(Tensor self, str p) -> Tensor", named_cond>();

}  // namespace taper

// Moments, norms and other reductions that are made of the primitive ones.
#include "ops/reductions/statistics.h"

#include <cmath>

#include "ops/elementwise/logic.h"
#include "ops/ops.h"

namespace taper {
namespace {

// PyTorch accumulates these in double, so that a large mean hides no spread and no square overflows.
Value as_accumulated(Value x) { return x.dtype() == DType::kFloat32 ? cast(x, DType::kFloat64) : x; }

// The variance, or with kRoot the standard deviation, in each of ATen's three spellings.
template <bool kRoot>
Value spread(Value x, const Maybe<Ints>& dims, Maybe<Scalar> correction, bool keepdim) {
  const Value squared = variance(as_accumulated(x), dims.value_or(Ints{}), correction.value_or(1), keepdim);
  return cast(kRoot ? power_of_size(squared, 0.5) : squared, real_type(x.dtype()));
}

template <bool kRoot>
std::array<Value, 2> spread_and_mean(Value x, const Maybe<Ints>& dims, Maybe<Scalar> correction,
                                     bool keepdim) {
  return {spread<kRoot>(x, dims, correction, keepdim),
          cast(mean(as_accumulated(x), dims.value_or(Ints{}), keepdim), x.dtype())};
}

template <auto kSpread>
auto spread_over_dims(Value x, const Maybe<Ints>& dims, bool unbiased, bool keepdim) {
  return kSpread(x, dims, Scalar(unbiased ? 1 : 0), keepdim);
}

template <auto kSpread>
auto spread_over_all(Value x, bool unbiased) {
  return spread_over_dims<kSpread>(x, {}, unbiased, false);
}

Value count_nonzero(Value x, const Ints& dims) { return sum(cast(x != 0, DType::kInt64), dims); }
Value count_nonzero_along(Value x, Maybe<int64_t> dim) { return count_nonzero(x, dim ? Ints{*dim} : Ints{}); }

Value nansum(Value x, const Maybe<Ints>& dims, bool keepdim, Maybe<DType> dtype) {
  if (is_float(x.dtype())) x = where(isnan(x), 0, x);
  return sum(accumulating(x, dtype), dims.value_or(Ints{}), keepdim);
}

Value nanmean(Value x, const Maybe<Ints>& dims, bool keepdim, Maybe<DType> dtype) {
  const Value total = nansum(x, dims, keepdim, dtype);
  require_float(total);
  return total / sum(cast(!isnan(x), total.dtype()), dims.value_or(Ints{}), keepdim);
}

std::array<Value, 2> aminmax(Value x, Maybe<int64_t> dim, bool keepdim) {
  const Ints dims = dim ? Ints{*dim} : Ints{};
  return {amin(x, dims, keepdim), amax(x, dims, keepdim)};
}

Value trace(Value x) {
  require_rank(x, 2, 2);
  const SymInt side = min(x.size(0), x.size(1));
  return sum(accumulating(main_diagonal(slice(slice(x, 0, 0, side), 1, 0, side)), {}), {});
}

Value linalg_vector_norm(Value x, double order, const Maybe<Ints>& dims, bool keepdim, Maybe<DType> dtype) {
  return vector_norm(cast(x, dtype.value_or(x.dtype())), order, dims.value_or(Ints{}), keepdim);
}

Value norm_dims(Value x, Maybe<double> order, const Ints& dims, bool keepdim) {
  return vector_norm(x, order.value_or(2), dims, keepdim);
}
Value norm_dims_as(Value x, Maybe<double> order, const Ints& dims, bool keepdim, DType dtype) {
  return norm_dims(cast(x, dtype), order, dims, keepdim);
}
Value norm_all(Value x, double order) { return vector_norm(x, order, {}); }
Value norm_all_as(Value x, Maybe<double> order, DType dtype) {
  return norm_dims_as(x, order, {}, false, dtype);
}
Value frobenius_norm(Value x, const Ints& dims, bool keepdim) { return vector_norm(x, 2, dims, keepdim); }

Value renorm(Value x, double order, int64_t dim, double limit) {
  require_rank(x, 2, kMaxRank);
  if (order <= 0 || limit < 0) fail("p must be positive, and maxnorm must not be negative");
  const Value norm = vector_norm(x, order, dims_outside({dim}, x.rank()), true);
  return x * where(norm > limit, limit / (norm + 1e-7), 1);
}

}  // namespace

Value power_of_size(Value size, double exponent) {
  const Value base = where(size == 0, 1, size);
  return where(size == 0, std::pow(0, exponent),
               exponent == 0.5 ? sqrt(base) : pow(base, scalar(exponent, size.dtype())));
}

Value vector_norm(Value x, double order, const Ints& dims, bool keepdim) {
  require_float(x);
  if (is_complex(x.dtype())) x = abs(x);
  if (order == 0) return sum(cast(x != 0, x.dtype()), dims, keepdim);
  if (order == 1) return sum(abs(x), dims, keepdim);
  if (order == 2) return power_of_size(sum(x * x, dims, keepdim), 0.5);
  if (std::isinf(order)) return (order > 0 ? amax : amin)(abs(x), dims, keepdim);
  return power_of_size(sum(power_of_size(abs(x), order), dims, keepdim), 1 / order);
}

Value logsumexp(Value x, const Ints& dims, bool keepdim) {
  x = to_float(x);
  const Value largest = peak(x, dims);
  const Value shift = where(isinf(largest), 0, largest);
  const Value total = sum(exp(x - shift), dims, keepdim);
  return log(total) + reshape(shift, total.shape());
}

extern constexpr Operator kAtenVar =
    def<"aten::var(Tensor self, bool unbiased=True) -> Tensor", spread_over_all<spread<false>>>();
extern constexpr Operator kAtenVarDim =
    def<"aten::var.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor",
        spread_over_dims<spread<false>>>();
extern constexpr Operator kAtenVarCorrection =
    def<"aten::var.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) "
        "-> Tensor",
        spread<false>>();
extern constexpr Operator kAtenStd =
    def<"aten::std(Tensor self, bool unbiased=True) -> Tensor", spread_over_all<spread<true>>>();
extern constexpr Operator kAtenStdDim =
    def<"aten::std.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor",
        spread_over_dims<spread<true>>>();
extern constexpr Operator kAtenStdCorrection =
    def<"aten::std.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) "
        "-> Tensor",
        spread<true>>();
extern constexpr Operator kAtenVarMean =
    def<"aten::var_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)",
        spread_over_all<spread_and_mean<false>>>();
extern constexpr Operator kAtenVarMeanDim =
    def<"aten::var_mean.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, "
        "Tensor)",
        spread_over_dims<spread_and_mean<false>>>();
extern constexpr Operator kAtenVarMeanCorrection =
    def<"aten::var_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool "
        "keepdim=False) -> (Tensor, Tensor)",
        spread_and_mean<false>>();
extern constexpr Operator kAtenStdMean =
    def<"aten::std_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)",
        spread_over_all<spread_and_mean<true>>>();
extern constexpr Operator kAtenStdMeanDim =
    def<"aten::std_mean.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, "
        "Tensor)",
        spread_over_dims<spread_and_mean<true>>>();
extern constexpr Operator kAtenStdMeanCorrection =
    def<"aten::std_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool "
        "keepdim=False) -> (Tensor, Tensor)",
        spread_and_mean<true>>();
extern constexpr Operator kAtenLogsumexp =
    def<"aten::logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor", logsumexp>();
extern constexpr Operator kAtenSpecialLogsumexp =
    def<"aten::special_logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor", logsumexp>();
extern constexpr Operator kAtenNansum = def<
    "aten::nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
    nansum>();
extern constexpr Operator kAtenNanmean = def<
    "aten::nanmean(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
    nanmean>();
extern constexpr Operator kAtenAminmax =
    def<"aten::aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)",
        aminmax>();
extern constexpr Operator kAtenCountNonzero =
    def<"aten::count_nonzero(Tensor self, int? dim=None) -> Tensor", count_nonzero_along>();
extern constexpr Operator kAtenCountNonzeroDims =
    def<"aten::count_nonzero.dim_IntList(Tensor self, int[] dim) -> Tensor", count_nonzero>();
extern constexpr Operator kAtenTrace = def<"aten::trace(Tensor self) -> Tensor", trace>();
extern constexpr Operator kAtenLinalgVectorNorm =
    def<"aten::linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, "
        "ScalarType? dtype=None) -> Tensor",
        linalg_vector_norm>();
extern constexpr Operator kAtenNorm = def<"aten::norm.Scalar(Tensor self, Scalar p=2) -> Tensor", norm_all>();
extern constexpr Operator kAtenNormDtype =
    def<"aten::norm.ScalarOpt_dtype(Tensor self, Scalar? p, *, ScalarType dtype) -> Tensor", norm_all_as>();
extern constexpr Operator kAtenNormDims =
    def<"aten::norm.ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool keepdim=False) -> Tensor",
        norm_dims>();
extern constexpr Operator kAtenNormDimsDtype =
    def<"aten::norm.ScalarOpt_dim_dtype(Tensor self, Scalar? p, int[1] dim, bool keepdim, *, ScalarType "
        "dtype) -> Tensor",
        norm_dims_as>();
extern constexpr Operator kAtenFrobeniusNormDim =
    def<"aten::frobenius_norm.dim(Tensor self, int[1] dim, bool keepdim=False) -> Tensor", frobenius_norm>();
extern constexpr Operator kAtenRenorm =
    def<"aten::renorm(Tensor self, Scalar p, int dim, Scalar maxnorm) -> Tensor", renorm>();

}  // namespace taper

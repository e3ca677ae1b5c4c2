#include "ops/reductions/softmax.h"

#include "graph/implement.h"
#include "kernels/reductions/rows.h"
#include "ops/ops.h"

namespace taper {
namespace {

Value softmax_parts(Value rows) {
  const Value powers = exp(rows - peak(rows, {1}));
  return powers / sum(powers, {1}, true);
}

Value log_softmax_parts(Value rows) {
  const Value shifted = rows - peak(rows, {1});
  return shifted - log(sum(exp(shifted), {1}, true));
}

template <auto kRows>
void rows_kernel(Context& context, Rows x, Dense out) {
  kRows(context, x, out);
}

Value over_rows(const Operator& op, Value x, int64_t dim) {
  if (known(x.numel() == 0)) return x;
  require_float(x);
  const Value moved = move_dim(x, dim, -1);
  return move_dim(reshape(call(op, {x.rank() == 0 ? reshape(x, {1, 1}) : as_matrix(moved)}), moved.shape()),
                  -1, dim);
}

template <auto kFunction>
Value with_dtype(Value x, int64_t dim, Maybe<DType> dtype) {
  return kFunction(cast(x, dtype.value_or(x.dtype())), dim);
}

template <auto kFunction>
Value with_half_to_float(Value x, int64_t dim, bool half_to_float) {
  return kFunction(half_to_float ? cast(x, DType::kFloat32) : x, dim);
}

Value softmax_backward(Value gradient, Value y, int64_t dim, DType dtype) {
  return cast(y * (gradient - sum(gradient * y, {dim}, true)), dtype);
}

Value log_softmax_backward(Value gradient, Value y, int64_t dim, DType dtype) {
  return cast(gradient - exp(y) * sum(gradient, {dim}, true), dtype);
}

}  // namespace

extern constexpr Operator kSoftmax = def<"taper::softmax(Tensor rows) -> Tensor", softmax_parts>();
extern constexpr Kernel kSoftmaxFloat32 = impl<kSoftmax, rows_kernel<kernels::softmax_rows>>(DType::kFloat32);
extern constexpr Operator kLogSoftmax = def<"taper::log_softmax(Tensor rows) -> Tensor", log_softmax_parts>();
extern constexpr Kernel kLogSoftmaxFloat32 =
    impl<kLogSoftmax, rows_kernel<kernels::log_softmax_rows>>(DType::kFloat32);

Value softmax(Value x, int64_t dim) { return over_rows(kSoftmax, x, dim); }
Value log_softmax(Value x, int64_t dim) { return over_rows(kLogSoftmax, x, dim); }
Value safe_softmax(Value x, int64_t dim) {
  return where(all(x == -INFINITY, {dim}, true), 0, softmax(x, dim));
}

extern constexpr Operator kAtenSoftmax =
    def<"aten::softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor", with_dtype<softmax>>();
extern constexpr Operator kAtenLogSoftmax =
    def<"aten::log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor",
        with_dtype<log_softmax>>();
extern constexpr Operator kAtenSafeSoftmax =
    def<"aten::_safe_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor",
        with_dtype<safe_softmax>>();
extern constexpr Operator kAtenCoreSoftmax =
    def<"aten::_softmax(Tensor self, int dim, bool half_to_float) -> Tensor", with_half_to_float<softmax>>();
extern constexpr Operator kAtenCoreLogSoftmax =
    def<"aten::_log_softmax(Tensor self, int dim, bool half_to_float) -> Tensor",
        with_half_to_float<log_softmax>>();
extern constexpr Operator kAtenSpecialSoftmax =
    def<"aten::special_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor",
        with_dtype<softmax>>();
extern constexpr Operator kAtenSpecialLogSoftmax =
    def<"aten::special_log_softmax(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor",
        with_dtype<log_softmax>>();
extern constexpr Operator kAtenSoftmaxBackwardData =
    def<"aten::_softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> "
        "Tensor",
        softmax_backward>();
extern constexpr Operator kAtenLogSoftmaxBackwardData =
    def<"aten::_log_softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType "
        "input_dtype) -> Tensor",
        log_softmax_backward>();

}  // namespace taper

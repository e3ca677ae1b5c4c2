// Running products, extremes and log-sums. The running sum is among the reductions.
#include "graph/implement.h"
#include "graph/sharding.h"
#include "kernels/elementwise/elements.h"
#include "kernels/reductions/scan.h"
#include "ops/ops.h"

namespace taper {

extern const Operator kCumprod, kLogCumsumExp, kRunningExtreme;

namespace {

template <class T>
void cumprod_kernel(Context& /*context*/, Dense x, Dense out) {
  kernels::scan_rows<T, kernels::element::mul<kernels::Accumulator<T>>>(x, out);
}

template <class T>
void log_cumsum_exp_kernel(Context& /*context*/, Dense x, Dense out) {
  kernels::scan_rows<T, kernels::log_add_exp>(x, out);
}

TensorType running_extreme_type(Value x, bool /*largest*/) { return {DType::kInt64, x.shape()}; }

template <class T>
void running_extreme_kernel(Context& /*context*/, Dense x, bool largest, Dense out) {
  kernels::running_extreme<T>(x, largest, out);
}

Value scanned(const Operator& op, Value x, int64_t dim) {
  const Value rows = move_dim(x, dim, -1);
  return x.rank() == 0 ? x : move_dim(call(op, {rows}), -1, dim);
}

Value cumprod_as(Value x, int64_t dim, Maybe<DType> dtype) {
  return scanned(kCumprod, accumulating(x, dtype), dim);
}

Value logcumsumexp(Value x, int64_t dim) {
  require_float(x);
  return scanned(kLogCumsumExp, x, dim);
}

template <bool kLargest>
std::array<Value, 2> cumulative_extreme(Value x, int64_t dim) {
  const Value rows = move_dim(x, dim, -1);
  if (x.rank() == 0) return {x, scalar(0, DType::kInt64)};
  const Value positions = move_dim(call(kRunningExtreme, {rows, kLargest}), -1, dim);
  return {gather(x, dim, positions), positions};
}

}  // namespace

// These run along the last dimension.
extern constexpr Operator kCumprod = def<"taper::cumprod(Tensor x) -> Tensor", unary_type>();
extern constexpr Kernel kCumprodFloat32 = impl<kCumprod, cumprod_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kCumprodFloat64 = impl<kCumprod, cumprod_kernel<double>>(DType::kFloat64);
extern constexpr Kernel kCumprodInt64 = impl<kCumprod, cumprod_kernel<int64_t>>(DType::kInt64);
extern constexpr ShardingRule kCumprodSharding = sharding(kCumprod, shard::by_batch<1>);

extern constexpr Operator kLogCumsumExp = def<"taper::log_cumsum_exp(Tensor x) -> Tensor", unary_type>();
extern constexpr Kernel kLogCumsumExpFloat32 =
    impl<kLogCumsumExp, log_cumsum_exp_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kLogCumsumExpFloat64 =
    impl<kLogCumsumExp, log_cumsum_exp_kernel<double>>(DType::kFloat64);
extern constexpr ShardingRule kLogCumsumExpSharding = sharding(kLogCumsumExp, shard::by_batch<1>);

extern constexpr Operator kRunningExtreme =
    def<"taper::running_extreme(Tensor x, bool largest) -> Tensor", running_extreme_type>();
extern constexpr Kernel kRunningExtremeFloat32 =
    impl<kRunningExtreme, running_extreme_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kRunningExtremeFloat64 =
    impl<kRunningExtreme, running_extreme_kernel<double>>(DType::kFloat64);
extern constexpr Kernel kRunningExtremeInt64 =
    impl<kRunningExtreme, running_extreme_kernel<int64_t>>(DType::kInt64);
extern constexpr ShardingRule kRunningExtremeSharding = sharding(kRunningExtreme, shard::by_batch<1>);

extern constexpr Operator kAtenCumprod =
    def<"aten::cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor", cumprod_as>();
extern constexpr Operator kAtenLogcumsumexp =
    def<"aten::logcumsumexp(Tensor self, int dim) -> Tensor", logcumsumexp>();
extern constexpr Operator kAtenCoreLogcumsumexp =
    def<"aten::_logcumsumexp(Tensor self, int dim) -> Tensor", logcumsumexp>();
extern constexpr Operator kAtenCummax =
    def<"aten::cummax(Tensor self, int dim) -> (Tensor values, Tensor indices)", cumulative_extreme<true>>();
extern constexpr Operator kAtenCummin =
    def<"aten::cummin(Tensor self, int dim) -> (Tensor values, Tensor indices)", cumulative_extreme<false>>();

}  // namespace taper

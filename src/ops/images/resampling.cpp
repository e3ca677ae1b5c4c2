#include "ops/images/resampling.h"

#include "graph/implement.h"
#include "kernels/images/resample.h"
#include "ops/ops.h"

namespace taper {
namespace {

Value resample_parts(Value x, int64_t dim, Value taps, Value weights) {
  require_rank(taps, 2, 2);
  require_same_shape(taps.shape(), weights.shape());
  require_same_dtype(x, weights);
  const int64_t rank = x.rank() + 1 - dim;
  const Value terms = take(x, dim, maximum(taps, 0)) * with_trailing_dims(weights, rank);
  return sum(where(with_trailing_dims(taps, rank) >= 0, terms, 0), {dim + 1});
}

Status resample_kernel(Context& context, Strided x, int64_t dim, Dense taps, Dense weights, Strided out) {
  return kernels::resample(context, x, dim, taps, weights, out);
}

Value resample_bytes_parts(Value x, int64_t dim, Value taps, Value weights, Value unit) {
  require_rank(unit, 0, 0);
  for (const Value integers : {weights, unit}) require_same_dtype(taps, integers);
  const Value sums = resample(cast(x, DType::kFloat64), dim, taps, weights);
  return cast(clamp(floor(sums / unit + 0.5), 0, 255), DType::kUInt8);
}

Status resample_bytes_kernel(Context& context, Strided x, int64_t dim, Dense taps, Dense weights, Dense unit,
                             Strided out) {
  return kernels::resample_bytes(context, x, dim, taps, weights, unit, out);
}

}  // namespace

extern constexpr Operator kResample =
    def<"taper::resample(Tensor x, int dim, Tensor taps, Tensor weights) -> Tensor", resample_parts>();
extern constexpr Kernel kResampleFloat32 = with_scratch(impl<kResample, resample_kernel>(DType::kFloat32));

extern constexpr Operator kResampleBytes =
    def<"taper::resample_bytes(Tensor x, int dim, Tensor taps, Tensor weights, Tensor unit) -> Tensor",
        resample_bytes_parts>();
extern constexpr Kernel kResampleBytesUInt8 =
    with_scratch(impl<kResampleBytes, resample_bytes_kernel>(DType::kUInt8));

Value resample_bytes(Value x, int64_t dim, Value taps, Value weights, Value unit) {
  return call(kResampleBytes, {x, dim, taps, cast(weights, DType::kInt64), unit});
}

Value resample(Value x, int64_t dim, Value taps, Value weights) {
  return call(kResample, {x, wrap_dim(dim, x.rank()), cast(taps, DType::kInt64), cast(weights, x.dtype())});
}

Value cubic_weight(Value distance, double sharpness) {
  const Value near = ((sharpness + 2) * distance - (sharpness + 3)) * distance * distance + 1;
  const Value far = (((distance - 5) * distance + 8) * distance - 4) * sharpness;
  return where(distance <= 1, near, where(distance >= 2, 0, far));
}

}  // namespace taper

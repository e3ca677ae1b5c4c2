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

}  // namespace

extern constexpr Operator kResample =
    def<"taper::resample(Tensor x, int dim, Tensor taps, Tensor weights) -> Tensor", resample_parts>();
extern constexpr Kernel kResampleFloat32 = impl<kResample, resample_kernel>(DType::kFloat32);

Value resample(Value x, int64_t dim, Value taps, Value weights) {
  return call(kResample, {x, wrap_dim(dim, x.rank()), cast(taps, DType::kInt64), cast(weights, x.dtype())});
}

Value cubic_weight(Value distance, double sharpness) {
  const Value near = ((sharpness + 2) * distance - (sharpness + 3)) * distance * distance + 1;
  const Value far = (((distance - 5) * distance + 8) * distance - 4) * sharpness;
  return where(distance <= 1, near, where(distance >= 2, 0, far));
}

}  // namespace taper

// Gradients of pooling. Of equal maxima, the first gets the whole gradient.
#include "ops/images/pooling.h"
#include "grad/rule.h"
#include "graph/implement.h"
#include "graph/rules.h"
#include "kernels/images/pool_gradient.h"
#include "ops/ops.h"

namespace taper {

extern const Operator kMaxPool, kSumPool;

namespace {

TensorType unpooled_type(Value x, Value /*gradient*/, const Ints& /*size*/, const Ints& /*stride*/,
                         const Ints& /*dilation*/, const Ints& /*padding*/) {
  return x.type();
}

template <class T>
Status unpool_kernel(Context& context, Dense x, Dense gradient, Extents size, Extents stride,
                     Extents dilation, Extents padding, Dense out) {
  return kernels::max_pool_gradient<T>(context, kernel_window(size, stride, dilation, padding), x, gradient,
                                       out);
}

// Windows that tile the image only repeat the gradient.
void sum_pool_gradient(const Backward& b) {
  const Ints size = b.arg(1).integers();
  const Ints padding = b.arg(4).integers();
  if (!std::ranges::equal(size, b.arg(2).integers())) return b.decline();
  const Shape& pooled = b.result().shape();
  const Value tiles = broadcast_to(unsqueeze(unsqueeze(b.gradient(), 3), 2),
                                   {pooled[0], pooled[1], size[0], pooled[2], size[1], pooled[3]});
  Value g = reshape(tiles, {pooled[0], pooled[1] * size[0], pooled[2] * size[1], pooled[3]});
  for (const int64_t dim : {1, 2})
    g = pad(g, dim, -padding[dim - 1], b.operand().size(dim) + padding[dim - 1] - g.size(dim), 0);
  b.give(0, g);
}

// Forward mode differentiates a gradient again.
void unpool_gradient(const Backward& b) {
  const Shape& pooled = b.operand(1).shape();
  const Sliding sliding{b.arg(2).integers(), b.arg(3).integers(), b.arg(4).integers(), b.arg(5).integers(),
                        pooled.slice(1, 3)};
  const Value chosen = locate_maxima(b.operand(), sliding);
  b.give(1, reshape(gather(flatten(b.gradient(), 1, 2), 1, flatten(chosen, 1, 2)), pooled));
}

}  // namespace

extern constexpr Operator kUnpoolMaxima =
    def<"taper::max_pool_gradient(Tensor x, Tensor gradient, int[] size, int[] stride, int[] dilation, int[] "
        "padding) -> Tensor",
        unpooled_type>();
extern constexpr Kernel kUnpoolMaximaFloat32 = impl<kUnpoolMaxima, unpool_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kUnpoolMaximaFloat64 = impl<kUnpoolMaxima, unpool_kernel<double>>(DType::kFloat64);

extern constexpr Gradient kMaxPoolGradient = rule(kMaxPool, [](const Backward& b) {
  b.give(0, call(kUnpoolMaxima, {b.operand(), b.gradient(), b.arg(1), b.arg(2), b.arg(3), b.arg(4)}));
});
extern constexpr Gradient kUnpoolMaximaGradient = rule(kUnpoolMaxima, unpool_gradient);
extern constexpr Gradient kSumPoolGradient = rule(kSumPool, sum_pool_gradient);

}  // namespace taper

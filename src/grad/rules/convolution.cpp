// The gradient of convolution.
#include "ops/images/convolution.h"

#include "grad/rule.h"
#include "graph/implement.h"
#include "kernels/images/conv_gradient.h"
#include "ops/ops.h"

namespace taper {
namespace {

TensorType filter_gradient_type(Value x, Value gradient, const Ints& size, const Ints& /*stride*/,
                                const Ints& /*dilation*/, const Ints& /*padding*/, int64_t groups) {
  return {x.dtype(), {x.size(3) / groups * size[0] * size[1], gradient.size(3)}};
}

template <class T>
void filter_gradient_kernel(Context& context, Dense x, Dense gradient, Extents size, Extents stride,
                            Extents dilation, Extents padding, int64_t groups, Dense out) {
  kernels::filter_gradient<T>(context, kernel_window(size, stride, dilation, padding), groups, x, gradient,
                              out);
}

}  // namespace

// The result is [in_channels / groups * taps, out_channels].
extern constexpr Operator kFilterGradient =
    def<"taper::filter_gradient(Tensor x, Tensor gradient, int[] size, int[] stride, int[] dilation, int[] "
        "padding, int groups) -> Tensor",
        filter_gradient_type>();
extern constexpr Kernel kFilterGradientFloat32 =
    with_scratch(impl<kFilterGradient, filter_gradient_kernel<float>>(DType::kFloat32));
extern constexpr Kernel kFilterGradientFloat64 =
    with_scratch(impl<kFilterGradient, filter_gradient_kernel<double>>(DType::kFloat64));

namespace {

Value image_gradient(Value gradient, Value weight, Sliding sliding, const Shape& image, int64_t groups) {
  // With zeros up to a multiple of the stride, the transpose is one plain convolution.
  for (const int64_t dim : {0, 1}) {
    const int64_t spare = sliding.dilation[dim] == 1 ? -sliding.size[dim] % sliding.stride[dim] : 0;
    if (spare == 0 || sliding.stride[dim] > 2 * sliding.size[dim]) continue;
    weight = pad(weight, 2 + dim, 0, sliding.stride[dim] + spare, 0);
    sliding.size[dim] += sliding.stride[dim] + spare;
  }
  return spread_images(gradient, weight, {}, sliding, image, groups);
}

void conv_gradient(const Backward& b) {
  const Value x = b.operand();
  const Value weight = b.operand(1);
  const int64_t groups = b.arg(kGroupsArg).integer();
  Sliding sliding = conv_sliding(weight, b.arg(kStrideArg).integers(), b.arg(kPaddingArg).integers(),
                                 b.arg(kDilationArg).integers());
  sliding.output = b.arg(kOutputArg).shape();
  const Value filters = call(kFilterGradient, {x, b.gradient(), sliding.size, sliding.stride,
                                               sliding.dilation, sliding.padding, groups});
  // Flattening it puts it in the weight's order once, for all the passes of an optimiser.
  b.give(weight, reshape(flatten(transpose(filters, 0, 1)), weight.shape()));
  if (b.wants(x)) b.give(x, image_gradient(b.gradient(), weight, sliding, x.shape().slice(1, 3), groups));
}

}  // namespace

extern constexpr Gradient kConvGradient = rule(kConv, conv_gradient);

}  // namespace taper

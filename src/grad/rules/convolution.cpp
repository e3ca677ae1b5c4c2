// The gradient of convolution.
#include "ops/images/convolution.h"

#include "grad/rule.h"
#include "ops/ops.h"

namespace taper {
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
  // Flattening it puts it in the weight's order once, for all the passes of an optimiser.
  b.give(weight, reshape(flatten(filter_gradient(x, b.gradient(), sliding, groups)), weight.shape()));
  if (b.wants(x)) b.give(x, image_gradient(b.gradient(), weight, sliding, x.shape().slice(1, 3), groups));
}

}  // namespace

extern constexpr Gradient kConvGradient = rule(kConv, conv_gradient);

}  // namespace taper

// The gradient of convolution.
#include "ops/images/convolution.h"

#include "grad/rule.h"
#include "graph/implement.h"
#include "graph/rules.h"
#include "kernels/images/conv_gradient.h"
#include "kernels/tasks.h"
#include "ops/ops.h"

namespace taper {

extern const Operator kFilterGradient, kWinogradFilterGradient;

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

TensorType winograd_gradient_type(Value x, Value gradient, const Ints& /*padding*/) {
  return {x.dtype(), {x.size(3) * 9, gradient.size(3)}};
}

void winograd_gradient_kernel(Context& context, Dense x, Dense gradient, Extents padding, Dense out) {
  kernels::winograd_filter_gradient(context, {.padding = {padding[0], padding[1]}}, x, gradient, out);
}

Arg filter_gradient_by_tiles(const Node& node) {
  constexpr int64_t kFewestPixels = 256;
  const auto are_all = [&](int64_t arg, int64_t wanted) {
    return std::ranges::count(node.args[arg].integers(), wanted) == 2;
  };
  const auto fills_lines = [](SymInt channels) {
    return channels.is_constant() && channels.bits() > kernels::kLineFloats &&
           channels.bits() % kernels::kLineFloats == 0;
  };
  const Value gradient = node.operand(1);
  if (node.sensitive || node.dtype() != DType::kFloat32 || !are_all(2, 3) || !are_all(3, 1) ||
      !are_all(4, 1) || node.args[6].integer() != 1 || !fills_lines(node.operand(0).size(3)) ||
      !fills_lines(gradient.size(3)) || gradient.numel().estimate() < kFewestPixels * gradient.size(3).bits())
    return {};
  return call(kWinogradFilterGradient, {node.operand(0), gradient, node.args[5]});
}

}  // namespace

extern constexpr Operator kWinogradFilterGradient =
    def<"taper::winograd_filter_gradient(Tensor x, Tensor gradient, int[] padding) -> Tensor",
        winograd_gradient_type>();
extern constexpr Kernel kWinogradFilterGradientFloat32 =
    with_scratch(impl<kWinogradFilterGradient, winograd_gradient_kernel>(DType::kFloat32));
extern constexpr Rewrite kFilterGradientByTiles = rewrite(
    Entry::Kind::kSpecialPath, kFilterGradient, filter_gradient_by_tiles, 0, Rewrite::When::kUnlessExact);
extern constexpr Gradient kConvGradient = rule(kConv, conv_gradient);

}  // namespace taper

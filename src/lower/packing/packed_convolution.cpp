// Runs taper::conv on packed weights, by whichever algorithm suits it.
#include "kernels/images/conv.h"
#include "ops/images/convolution.h"
#include "ops/images/sliding.h"
#include "ops/ops.h"
#include "ops/products/epilogue.h"

namespace taper {
namespace {

using kernels::ConvAlgorithm;

// `geometry` is a ConvShape's numbers: size, stride, dilation and padding as pairs, then the channels and
// groups.
kernels::ConvShape conv_shape(Extents geometry) {
  const auto pair = [&](size_t at) { return Extents(geometry.data() + 2 * at, 2); };
  return {kernel_window(pair(0), pair(1), pair(2), pair(3)), geometry[8], geometry[9], geometry[10]};
}

TensorType packed_filters_type(Value weight, const Ints& geometry, const ConvAlgorithm* algorithm) {
  checked_mul(weight.numel().fixed(), kAlignment * kAlignment);
  return {DType::kFloat32, {algorithm->packed_size(conv_shape(geometry))}};
}

void pack_filters_kernel(Context& context, Strided weight, Extents geometry, const ConvAlgorithm* algorithm,
                         Dense out) {
  algorithm->pack(context, conv_shape(geometry), weight, out.as<float>());
}

TensorType packed_conv_type(Value x, Value /*packed*/, Maybe<Value> /*bias*/, Maybe<Value> /*residual*/,
                            double /*min*/, double /*max*/, bool /*then_hardswish*/, const Ints& /*geometry*/,
                            const ConvAlgorithm* /*algorithm*/, const Shape& shape) {
  return {x.dtype(), shape};
}

void conv_kernel(Context& context, Dense x, Dense packed, Maybe<Dense> bias, Maybe<Dense> residual,
                 double min, double max, bool then_hardswish, Extents geometry,
                 const ConvAlgorithm* algorithm, Extents /*shape*/, Dense out) {
  algorithm->run(context, conv_shape(geometry), x, packed.as<float>(),
                 kernel_epilogue(bias, residual, min, max, then_hardswish), out);
}

}  // namespace

extern constexpr Operator kPackFilters =
    def<"taper::pack_filters(Tensor weight, int[] geometry, Any algorithm) -> Tensor", packed_filters_type>();
extern constexpr Kernel kPackFiltersFloat32 = impl<kPackFilters, pack_filters_kernel>(DType::kFloat32);

extern constexpr Operator kPackedConv =
    def<"taper::packed_conv(Tensor x, Tensor packed, Tensor? bias, Tensor? residual, float min, float max, "
        "bool hardswish, int[] geometry, Any algorithm, SymInt[] shape) -> Tensor",
        packed_conv_type>();
extern constexpr Kernel kPackedConvFloat32 = impl<kPackedConv, conv_kernel>(DType::kFloat32);

namespace {

Arg convolve_by(const ConvAlgorithm& algorithm, const Node& node,
                Value (*stored)(const Node&, Value) = nullptr) {
  const std::span<const Arg> args = node.args;
  const Value weight = node.operand(kWeightArg);
  Ints geometry = {weight.size(2).fixed(), weight.size(3).fixed()};
  for (const ConvArg pair : {kStrideArg, kDilationArg, kPaddingArg}) geometry.append(args[pair].integers());
  geometry.append(Ints{node.operand(0).size(-1).fixed(), weight.size(0).fixed(), args[kGroupsArg].integer()});
  if (!algorithm.suits(conv_shape(geometry), product(args[kOutputArg].shape()).estimate())) return {};
  const Arg chosen = Arg::pointing_to(&algorithm);
  const Value packed = call(kPackFilters, {weight, geometry, chosen});
  return call(kPackedConv,
              {args[0], stored != nullptr ? stored(node, packed) : packed, args[kBiasArg], args[kResidualArg],
               args[kMinArg], args[kMaxArg], args[kHardswishArg], geometry, chosen, node.result().shape()});
}

template <const ConvAlgorithm& kAlgorithm>
constexpr Rewrite conv_rewrite(Entry::Kind kind) {
  return rewrite(kind, kConv, DType::kFloat32,
                 [](const Node& node) { return convolve_by(kAlgorithm, node); });
}

}  // namespace

Arg convolve_directly(const Node& node, Value (*stored)(const Node&, Value)) {
  return convolve_by(kernels::kDirectConv, node, stored);
}

extern constexpr Rewrite kConvDepthwise = conv_rewrite<kernels::kDepthwiseConv>(Entry::Kind::kSpecialPath);
extern constexpr Rewrite kConvWinograd = conv_rewrite<kernels::kWinogradConv>(Entry::Kind::kSpecialPath);
extern constexpr Rewrite kConvDirect = conv_rewrite<kernels::kDirectConv>(Entry::Kind::kPacking);

}  // namespace taper

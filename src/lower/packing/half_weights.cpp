// Keeps float16 and bfloat16 weights at their size once they are packed. Packing only moves elements, so
// rounding its result loses nothing. The arithmetic is in float32.
#include "kernels/products/half_gemm.h"
#include "ops/images/convolution.h"
#include "ops/ops.h"
#include "ops/products/epilogue.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

TensorType half_dense_type(Value x, Value /*packed*/, Maybe<Value> /*bias*/, Maybe<Value> /*residual*/,
                           double /*min*/, double /*max*/, bool /*then_hardswish*/, SymInt columns) {
  return {x.dtype(), {x.size(0), columns}};
}

void half_dense_kernel(Context& context, Rows x, Dense packed, Maybe<Dense> bias, Maybe<Dense> residual,
                       double min, double max, bool then_hardswish, int64_t /*columns*/, Dense out) {
  kernels::half_gemm(context, x, packed, kernel_epilogue(bias, residual, min, max, then_hardswish), out);
}

TensorType widened_type(Value /*user*/, Value halves) { return {DType::kFloat32, halves.shape()}; }

void widen_kernel(Context& context, Strided /*user*/, Dense halves, Dense out) {
  kernels::widen_halves(context, halves, out.as<float>());
}

// The dtype that the node's constant weight was widened from, if that is a half type.
Maybe<DType> half_type_of_weight(const Node& node) {
  const Node& maker = node.operand(kWeightArg).node();
  if (maker.op != &kCast || !maker.constant) return std::nullopt;
  const DType dtype = maker.dtype();
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16 ? Maybe<DType>(dtype) : std::nullopt;
}

}  // namespace

extern constexpr Operator kHalfDense =
    def<"taper::half_dense(Tensor x, Tensor packed, Tensor? bias, Tensor? residual, float min, float max, "
        "bool hardswish, SymInt columns) -> Tensor",
        half_dense_type>();
extern constexpr Kernel kHalfDenseFloat32 = impl<kHalfDense, half_dense_kernel>(DType::kFloat32);

// A cast that happens in each call, since it names an operand of the node that it is for.
extern constexpr Operator kWidenFor =
    def<"taper::widen_for(Tensor user, Tensor halves) -> Tensor", widened_type>();
extern constexpr Kernel kWidenForFloat32 = impl<kWidenFor, widen_kernel>(DType::kFloat32);

extern constexpr Rewrite kDenseWithHalfWeights =
    rewrite(Entry::Kind::kSpecialPath, kDense, DType::kFloat32, [](const Node& node) -> Arg {
      const Maybe<DType> dtype = half_type_of_weight(node);
      if (!dtype) return {};
      const std::span<const Arg> args = node.args;
      const Value weight = node.operand(kWeightArg);
      return call(kHalfDense,
                  {args[0], cast(pack_matrices(weight), *dtype), args[kBiasArg], args[kResidualArg],
                   args[kMinArg], args[kMaxArg], args[kHardswishArg], weight.size(0)});
    });

// A convolution uses each weight many times, so widening them all first costs it little.
extern constexpr Rewrite kConvWithHalfWeights =
    rewrite(Entry::Kind::kSpecialPath, kConv, DType::kFloat32, [](const Node& node) -> Arg {
      // Depthwise filters, which have a faster path, are too small to matter.
      if (!half_type_of_weight(node) || node.operand(kWeightArg).size(1).is(1)) return {};
      return convolve_directly(node, [](const Node& conv, Value packed) {
        return call(kWidenFor, {conv.args[0], cast(packed, *half_type_of_weight(conv))});
      });
    });

}  // namespace taper

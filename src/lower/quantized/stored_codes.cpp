// Codes that lie in rows, with a bfloat16 scale for each group, are multiplied where they lie.
#include "kernels/products/stored_rows.h"
#include "lower/packing/packed.h"
#include "lower/quantized/affine.h"
#include "ops/elementwise/logic.h"
#include "ops/ops.h"
#include "ops/products/allowances.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

using kernels::kStoredGroup;

// What `x` has the elements of, in their order.
Value before_reshapes(Value x) {
  while (x.node().op == &kReshape || x.node().op == &kWithInt8Groups) x = x.node().operand(0);
  return x;
}

// The scales, if `scale` is one for each group, widened and repeated.
Value stored_scales(Value scale) {
  scale = before_reshapes(scale);
  if (scale.node().op != &kExpand || !scale.size(-1).is(kStoredGroup)) return {};
  const Value widened = before_reshapes(scale.node().operand(0));
  const bool is_one_each =
      scale.node().operand(0).size(-1).is(1) && (widened.numel() * kStoredGroup).is(scale.numel());
  if (!is_one_each || widened.node().op != &kCast || widened.node().dtype() != DType::kBFloat16) return {};
  const Value stored = widened.node().operand(0);
  return before_reshapes(stored).node().op->role != Role::kView ? stored : Value();
}

// The bytes, if `x` is `op` of them and `number`.
Value bytes_behind(Value x, const Operator& op, double number) {
  if (x.node().op == &kCast) x = x.node().operand(0);
  const Node& node = x.node();
  if (node.op != &op || literal_in(node.operand(1)) != number) return {};
  if (node.dtype() == DType::kUInt8) return node.operand(0);
  const Node& widening = node.operand(0).node();
  return widening.op == &kCast && widening.dtype() == DType::kUInt8 ? widening.operand(0) : Value();
}

// The bytes, if each group of `codes` is their low nibbles and then their high ones.
Value stored_nibbles(Value codes) {
  const Node& joining = before_reshapes(codes).node();
  if (joining.op != &kConcat || joining.args[0].items().size() != 2 ||
      joining.args[1].integer() != joining.result().rank() - 1 || !joining.result().size(-1).is(kStoredGroup))
    return {};
  const Value low = bytes_behind(joining.args[0].items()[0].tensor(), kBitAnd, 15);
  return low.is(bytes_behind(joining.args[0].items()[1].tensor(), kShiftRight, 4)) ? low : Value();
}

Arg on_stored_codes(const Node& layer) {
  const Value weights = layer.operand(1);
  if (!weights.node().constant || !known(weights.numel() > 0) || !suits_stored_rows(layer) ||
      weights.size(1).fixed() % kStoredGroup != 0)
    return {};
  const Maybe<Affine> parts = affine_of(weights);
  if (!parts || !parts->scale.defined() || parts->minimum.defined() ||
      (parts->is_rounded && !layer.widened && parts->allowance == nullptr))
    return {};
  const Value scales = stored_scales(parts->scale);
  if (!scales.defined()) return {};
  const auto multiply = [&](const WeightFormat& format, Value codes) {
    const Shape rows = {weights.size(0), -1};
    return multiply_packed(format, layer, layer.operand(0), reshape(codes, rows), reshape(scales, rows));
  };
  // A layer in half precision has room for the error of 16-bit activations.
  if (!parts->zero.defined() && parts->codes.dtype() == DType::kInt8 && parts->allowance == nullptr &&
      !Tracer::current().catalog().modes().int8)
    return multiply(layer.widened ? kernels::kInt8GroupsInShorts : kernels::kInt8Groups, parts->codes);
  const Value nibbles = stored_nibbles(parts->codes);
  if (!nibbles.defined() || !parts->zero.defined() || literal_in(parts->zero) != 8 ||
      parts->allowance != &kWithInt8Groups)
    return {};
  return multiply(kernels::kInt4Groups, nibbles);
}

}  // namespace

extern constexpr Rewrite kDenseOnStoredCodes = declining_cleanly(rewrite(
    Entry::Kind::kSpecialPath, kDense, on_stored_codes, kQuantizedPriority + 1, Rewrite::When::kUnlessExact));

}  // namespace taper

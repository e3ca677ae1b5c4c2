// Activations that a model rounds to bytes. Each side of that becomes one loop, or part of a layer's
// epilogue.
#include <cmath>

#include "graph/implement.h"
#include "kernels/quantized/byte_loops.h"
#include "kernels/quantized/formats.h"
#include "lower/product_path.h"
#include "lower/quantized/affine.h"
#include "ops/ops.h"

namespace taper {

extern const Operator kMaxPool;

namespace {

TensorType quantize_type(Value x, Value /*inverse*/, Value /*zero*/) { return {DType::kUInt8, x.shape()}; }
TensorType dequantize_type(Value x, Value /*scale*/, Value /*zero*/) { return {DType::kFloat32, x.shape()}; }

bool rearranges(const Node& node) { return node.op == &kReshape || node.op == &kPermute; }

// Rounding keeps the order of values, so it can come before what only moves or picks them. There it may meet
// the layer that made them, or their own dequantisation.
Value quantized(Value x, double inverse, double zero, int depth = 8) {  // NOLINT(misc-no-recursion)
  const Node& node = x.node();
  if (node.op == &kDequantize && literal_in(node.operand(2)) == zero &&
      std::abs(literal_in(node.operand(1)).value_or(0) * inverse - 1) < 1e-3) {
    return node.operand(0);
  }
  if (depth > 0 && x->uses == 1 && inverse > 0) {
    if (rearranges(node) || node.op == &kMaxPool)
      return replay(node, quantized(node.operand(0), inverse, zero, depth - 1));
    if (node.op == &kConcat) {
      std::vector<Value> parts;
      for (const Arg& part : node.args[0].items())
        parts.push_back(quantized(part.tensor(), inverse, zero, depth - 1));
      return call(kConcat, {parts, node.args[1]});
    }
  }
  return call(kQuantize, {x, full_like(x, inverse), full_like(x, zero)});
}

// Takes `op` with a number off the end of a computation.
Maybe<double> take_number(Value& x, const Operator& op) {
  const Maybe<double> number = x.node().op == &op ? literal_in(x.node().operand(1)) : std::nullopt;
  if (number) x = x.node().operand(0);
  return number;
}

// Of clamp(round(x * inverse) + zero, low, high), on its way to bytes, which may lead through int64.
Arg round_to_bytes(const Node& narrowing) {
  const DType dtype = narrowing.result_dtype();
  const Node& to_integers = narrowing.dtype() == DType::kFloat32 ? narrowing : narrowing.operand(0).node();
  if ((dtype != DType::kUInt8 && dtype != DType::kInt8) || narrowing.constant || to_integers.op != &kCast ||
      to_integers.dtype() != DType::kFloat32) {
    return {};
  }
  if (narrowing.dtype() != DType::kFloat32 && narrowing.dtype() != DType::kInt64) return {};
  const double shift = dtype == DType::kInt8 ? 128 : 0;
  Value x = to_integers.operand(0);
  const double high = take_number(x, kMinimum).value_or(NAN) + shift;
  const double low = take_number(x, kMaximum).value_or(NAN) + shift;
  const double zero = take_number(x, kAdd).value_or(0) + shift;
  const auto is_code = [](double number) {
    return number >= 0 && number <= UINT8_MAX && number == std::trunc(number);
  };
  if (!is_code(low) || !is_code(high) || !is_code(zero) || low > high || x.node().op != &kRound) return {};
  x = x.node().operand(0);
  if (low > 0 || high < UINT8_MAX) x = clamp(x, low - zero, high - zero);
  const double inverse = take_number(x, kMul).value_or(1);
  const Value bytes = quantized(x, inverse, zero);
  return shift == 0 ? bytes : cast(cast(bytes, DType::kInt64) - 128, dtype);
}

Arg widen_bytes(const Node& scaling) {
  const Maybe<Affine> affine = scaling.constant ? std::nullopt : unsigned_affine_of(scaling.result());
  if (!affine || affine->is_rounded || affine->codes.node().constant) return {};
  return call(kDequantize, {affine->codes, affine->scale, affine->zero});
}

bool takes_bytes(const ProductPath& path) {
  return path.found() && !path.args[1].is_none() && path.args[1].tensor().dtype() == DType::kUInt8;
}

Value one_coding(Value scale, Value zero) { return coding_by_runs(scale, zero, scale.numel()); }

Arg fuse_byte_addend(const Node& sum) {
  for (const int side : {0, 1}) {
    const ProductPath path(sum.operand(side));
    if (!takes_bytes(path) || !path.takes_term() ||
        path.args[kFormatArg].pointer() == &kernels::kDepthwiseOnBytes)
      continue;
    const Maybe<Affine> addend = unsigned_affine_of(sum.operand(1 - side));
    const Value coding = addend && !addend->is_rounded ? one_coding(addend->scale, addend->zero) : Value();
    if (!coding.defined() || addend->codes.node().constant) continue;
    path.args[kByteAddendArg] = path.as_product(addend->codes);
    path.args[kAddendCodingArg] = coding;
    return path.rebuilt();
  }
  return {};
}

Arg fuse_byte_result(const Node& rounding) {
  const ProductPath path(rounding.operand(0));
  const Value coding = takes_bytes(path) ? one_coding(rounding.operand(1), rounding.operand(2)) : Value();
  if (!coding.defined()) return {};
  path.args[kResultCodingArg] = coding;
  return path.rebuilt(DType::kUInt8);
}

}  // namespace

extern constexpr Operator kQuantize =
    def<"taper::quantize(Tensor x, Tensor inverse, Tensor zero) -> Tensor", quantize_type>(Role::kPointwise);
extern constexpr Loop kQuantizeFloat32 = simd_loop(kQuantize, kernels::quantize_loop, DType::kUInt8);
extern constexpr Operator kDequantize =
    def<"taper::dequantize(Tensor x, Tensor scale, Tensor zero) -> Tensor", dequantize_type>(
        Role::kPointwise);
extern constexpr Loop kDequantizeUInt8 =
    simd_loop(kDequantize, kernels::dequantize_loop, DType::kFloat32, DType::kUInt8);

extern constexpr Rewrite kRoundToBytes =
    for_dtype(std::nullopt, quantized_rewrite(Entry::Kind::kSpecialPath, kCast, round_to_bytes));
extern constexpr Rewrite kWidenBytes = quantized_rewrite(Entry::Kind::kSpecialPath, kMul, widen_bytes);
extern constexpr Rewrite kFuseByteAddend = quantized_rewrite(Entry::Kind::kFusion, kAdd, fuse_byte_addend);
extern constexpr Rewrite kFuseByteResult =
    quantized_rewrite(Entry::Kind::kFusion, kQuantize, fuse_byte_result);

}  // namespace taper

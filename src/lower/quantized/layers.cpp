// Products, convolutions and recurrent layers on integer weights: those that a model dequantises, and under
// --int8 those that are quantised at load.
#include "lower/packing/packed.h"
#include "lower/quantized/integer_weights.h"
#include "ops/images/convolution.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"
#include "ops/products/recurrent_steps.h"

namespace taper {
namespace {

// A matrix for each group of filters, with the channels last in its depth.
Value matrices_of(const Node& layer) {
  const Value weight = layer.operand(1);
  if (weight.rank() == 2) return unsqueeze(weight, 0);
  const int64_t groups = layer.args[kGroupsArg].integer();
  return reshape(permute(weight, {0, 2, 3, 1}),
                 {groups, weight.size(0) / groups, product(weight.shape().slice(1))});
}

// A layer's first operand as bytes, with Layer::plain.
struct ByteOperand {
  explicit ByteOperand(const Node& layer) {
    const Value x = layer.operand(0);
    const Maybe<Affine> affine = unsigned_affine_of(x);
    if (!affine || (affine->is_rounded && !layer.widened)) return;
    // Padding is made of the zero.
    const double zero = literal_in(affine->zero).value_or(0);
    if (zero < 0 || zero > UINT8_MAX) return;
    codes = affine->codes;
    coding = coding_by_runs(affine->scale, affine->zero, x.rank() == 2 ? x.size(1) : x.numel());
  }

  Value codes;
  Value coding;  // undefined unless the kernels can take it
};

// Its few weights are not worth keeping narrow.
Arg depthwise_on_bytes(const Node& layer) {
  const ByteOperand x(layer);
  if (!x.coding.defined()) return {};
  return multiply_packed(kernels::kDepthwiseOnBytes, layer, x.codes,
                         pack_layer(kernels::kDepthwiseFilters, layer), x.coding);
}

Arg on_integer_weights(const Node& layer) {
  if (!layer.operand(1).node().constant || !affine_of(layer.operand(1))) return {};
  const kernels::WeightShape shape = weight_shape(layer);
  const bool is_matrix = layer.operand(1).rank() == 2;
  if (!is_matrix && shape.groups == shape.in_channels && shape.groups == shape.out_channels)
    return depthwise_on_bytes(layer);
  Maybe<IntegerWeights> weights = IntegerWeights::of(matrices_of(layer), layer);
  if (!weights) return {};
  const ByteOperand x(layer);
  if (x.coding.defined() && is_matrix && weights->coding.group != 0)
    return multiply_packed(kernels::kGroupsOnBytes, layer, x.codes, weights->packed(), x.coding);
  if (x.coding.defined() && weights->make_whole()) {
    weights->coding.run = kernels::byte_run(shape);
    return multiply_packed(is_matrix ? kernels::kMatrixOnBytes : kernels::kFiltersOnBytes, layer, x.codes,
                           weights->packed(), x.coding);
  }
  return multiply_packed(weights->format(is_matrix), layer, layer.operand(0), weights->packed());
}

template <auto kInFormat>
Arg steps_on_integer_weights(const Node& steps) {
  const Maybe<IntegerWeights> weights = IntegerWeights::of(steps.operand(1), steps);
  if (!weights) return {};
  Value projection = projection_of(steps);
  if (projection.defined()) {
    const Maybe<IntegerWeights> own = IntegerWeights::of(projection, steps);
    if (!own || &own->format() != &weights->format()) return {};
    projection = own->packed();
  }
  return kInFormat(weights->format(), steps, weights->packed(), projection);
}

Arg sum_byte_products(const Node& layer) {
  const Value x = layer.operand(0);
  const bool is_signed = x.dtype() == DType::kInt8;
  const Value coding =
      stack(std::array{full({1}, 1, DType::kFloat32), full({1}, is_signed ? 128 : 0, DType::kFloat32)}, 1);
  const Value sums = multiply_packed(kernels::kMatrixOnBytes, layer,
                                     is_signed ? cast(cast(x, DType::kInt64) + 128, DType::kUInt8) : x,
                                     pack_codes(matrices_of(layer), {}), coding);
  sums->type.dtype = DType::kInt32;
  return sums;
}

// What is computed in each call, such as attention's keys, is no weight, and stays in float32.
bool is_quantizable(Value weights) {
  return weights.node().constant &&
         known((weights.numel() > 0) & (weights.size(-1) <= kernels::kMaxInt8Depth));
}

Arg dense_in_int8(const Node& layer) {
  if (!is_quantizable(layer.operand(1))) return {};
  return multiply_packed(kernels::kInt8Matrix, layer, layer.operand(0), pack_codes(matrices_of(layer), {}));
}

template <auto kInFormat>
Arg steps_in_int8(const Node& steps) {
  const Value projection = projection_of(steps);
  if (!is_quantizable(steps.operand(1)) || (projection.defined() && !is_quantizable(projection))) return {};
  return kInFormat(kernels::kInt8Matrix, steps, pack_codes(steps.operand(1), {}),
                   projection.defined() ? pack_codes(projection, {}) : projection);
}

// Integer sums are scaled afterwards, which is more than a change of their order.
constexpr Rewrite on_integers(const Operator& op, Arg (*apply)(const Node&)) {
  return quantized_rewrite(Entry::Kind::kSpecialPath, op, apply, Rewrite::When::kUnlessExact);
}

}  // namespace

extern constexpr Rewrite kDenseOnIntegers = on_integers(kDense, on_integer_weights);
extern constexpr Rewrite kConvOnIntegers = on_integers(kConv, on_integer_weights);
extern constexpr Rewrite kLstmOnIntegers =
    only_if(kHasLstm, on_integers(kLstmSteps, steps_on_integer_weights<lstm_in_format>));
extern constexpr Rewrite kGruOnIntegers =
    only_if(kHasGru, on_integers(kGruSteps, steps_on_integer_weights<gru_in_format>));
extern constexpr Rewrite kRnnOnIntegers =
    only_if(kHasRnn, on_integers(kRnnSteps, steps_on_integer_weights<rnn_in_format>));
extern constexpr Rewrite kPackByteDense = {{Entry::Kind::kPacking, std::nullopt, &kByteDense},
                                           sum_byte_products};

extern constexpr Rewrite kDenseInInt8 = in_int8(kDense, dense_in_int8);
extern constexpr Rewrite kLstmInInt8 = only_if(kHasLstm, in_int8(kLstmSteps, steps_in_int8<lstm_in_format>));
extern constexpr Rewrite kGruInInt8 = only_if(kHasGru, in_int8(kGruSteps, steps_in_int8<gru_in_format>));
extern constexpr Rewrite kRnnInInt8 = only_if(kHasRnn, in_int8(kRnnSteps, steps_in_int8<rnn_in_format>));

}  // namespace taper

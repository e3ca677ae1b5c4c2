// The steps of recurrent layers, on packed matrices.
#include "kernels/products/recurrent.h"

#include "graph/implement.h"
#include "lower/packing/packed.h"
#include "ops/ops.h"
#include "ops/products/recurrent_steps.h"

namespace taper {
namespace {

TensorType packed_rnn_type(Value inputs, Value /*packed*/, Value initial, bool /*relu*/,
                           const WeightFormat* /*format*/) {
  return {inputs.dtype(), inputs.shape().with(3, initial.size(2))};
}

TensorType packed_gru_type(Value inputs, Value packed, Value initial, Value /*new_gate_bias*/,
                           const WeightFormat* format) {
  return packed_rnn_type(inputs, packed, initial, false, format);
}

std::array<TensorType, 2> packed_lstm_type(Value inputs, Value packed, Value initial, Value cell,
                                           Maybe<Value> /*projection*/, const WeightFormat* format) {
  return {packed_rnn_type(inputs, packed, initial, false, format), cell.type()};
}

void packed_lstm_kernel(Context& context, Dense inputs, Dense packed, Dense initial, Dense cell,
                        Maybe<Dense> projection, const WeightFormat* format, Dense out, Dense final_cell) {
  kernels::lstm_steps(context, {inputs, packed.as<float>(), initial, out, format}, cell.as<float>(),
                      elements_of<float>(projection), final_cell.as<float>());
}

void packed_gru_kernel(Context& context, Dense inputs, Dense packed, Dense initial, Dense new_gate_bias,
                       const WeightFormat* format, Dense out) {
  kernels::gru_steps(context, {inputs, packed.as<float>(), initial, out, format}, new_gate_bias.as<float>());
}

void packed_rnn_kernel(Context& context, Dense inputs, Dense packed, Dense initial, bool relu,
                       const WeightFormat* format, Dense out) {
  kernels::rnn_steps(context, {inputs, packed.as<float>(), initial, out, format}, relu);
}

Arg with_packed_matrices(const Operator& op, const WeightFormat& format, const Node& steps, Value packed,
                         Value projection) {
  const std::span<Arg> args = Arg::list(steps.args.size() + 1).items();
  std::ranges::copy(steps.args, args.begin());
  args[1] = packed;
  args[4] = projection;
  args.back() = Arg::pointing_to(&format);
  return call_boxed(op, args);
}

template <auto kInFormat>
Arg in_float32(const Node& steps) {
  const auto packed = [](Value weights) {
    return weights.defined() ? pack_matrices(kernels::kFloatMatrix, weights) : weights;
  };
  return kInFormat(kernels::kFloatMatrix, steps, packed(steps.operand(1)), packed(projection_of(steps)));
}

}  // namespace

extern constexpr Operator kPackedLstm =
    only_if(kHasLstm, def<"taper::packed_lstm(Tensor inputs, Tensor packed, Tensor initial, Tensor cell, "
                          "Tensor? projection, Any format) -> (Tensor, Tensor)",
                          packed_lstm_type>());
extern constexpr Kernel kPackedLstmFloat32 =
    with_scratch(impl<kPackedLstm, packed_lstm_kernel>(DType::kFloat32));
extern constexpr Cost kPackedLstmCost = only_if(kHasLstm, cost(kPackedLstm, recurrent_flops));
extern constexpr Rewrite kPackLstm =
    only_if(kHasLstm, rewrite(Entry::Kind::kPacking, kLstmSteps, in_float32<lstm_in_format>));

Arg lstm_in_format(const WeightFormat& format, const Node& steps, Value packed, Value projection) {
  return with_packed_matrices(kPackedLstm, format, steps, packed, projection);
}

extern constexpr Operator kPackedGru =
    only_if(kHasGru, def<"taper::packed_gru(Tensor inputs, Tensor packed, Tensor initial, Tensor "
                         "new_gate_bias, Any format) -> Tensor",
                         packed_gru_type>());
extern constexpr Kernel kPackedGruFloat32 =
    with_scratch(impl<kPackedGru, packed_gru_kernel>(DType::kFloat32));
extern constexpr Cost kPackedGruCost = only_if(kHasGru, cost(kPackedGru, recurrent_flops));
extern constexpr Rewrite kPackGru =
    only_if(kHasGru, rewrite(Entry::Kind::kPacking, kGruSteps, in_float32<gru_in_format>));

Arg gru_in_format(const WeightFormat& format, const Node& steps, Value packed, Value projection) {
  return with_packed_matrices(kPackedGru, format, steps, packed, projection);
}

extern constexpr Operator kPackedRnn = only_if(
    kHasRnn,
    def<"taper::packed_rnn(Tensor inputs, Tensor packed, Tensor initial, bool relu, Any format) -> Tensor",
        packed_rnn_type>());
extern constexpr Kernel kPackedRnnFloat32 =
    with_scratch(impl<kPackedRnn, packed_rnn_kernel>(DType::kFloat32));
extern constexpr Cost kPackedRnnCost = only_if(kHasRnn, cost(kPackedRnn, recurrent_flops));
extern constexpr Rewrite kPackRnn =
    only_if(kHasRnn, rewrite(Entry::Kind::kPacking, kRnnSteps, in_float32<rnn_in_format>));

Arg rnn_in_format(const WeightFormat& format, const Node& steps, Value packed, Value projection) {
  return with_packed_matrices(kPackedRnn, format, steps, packed, projection);
}

}  // namespace taper

#include "ops/products/recurrent_steps.h"

#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

TensorType steps_type(Value inputs, Value weights, Value initial, int64_t gates) {
  require_same_dtype(inputs, weights);
  require_same_dtype(inputs, initial);
  require(inputs.size(0) > 0, "the sequence is empty");
  require(inputs.size(3) % gates == 0, "the weights do not hold {} gates", gates);
  require_same_shape(weights.shape(), {inputs.size(2), inputs.size(3), initial.size(2)});
  require_same_shape(initial.shape(), {inputs.size(2), inputs.size(1), weights.size(2)});
  return {inputs.dtype(), inputs.shape().with(3, initial.size(2))};
}

std::array<TensorType, 2> lstm_steps_type(Value inputs, Value weights, Value initial, Value cell,
                                          Maybe<Value> projection) {
  const TensorType out = steps_type(inputs, weights, initial, 4);
  const SymInt hidden = inputs.size(3) / 4;
  require_same_dtype(inputs, cell);
  require_same_dtype(inputs, projection.value_or(cell));
  require_same_shape(cell.shape(), initial.shape().with(2, hidden));
  const Shape square = {inputs.size(2), hidden, hidden};
  require_same_shape(projection ? projection->shape() : square, square.with(1, initial.size(2)));
  return {out, cell.type()};
}

TensorType gru_steps_type(Value inputs, Value weights, Value initial, Value new_gate_bias) {
  const TensorType out = steps_type(inputs, weights, initial, 3);
  require_same_dtype(inputs, new_gate_bias);
  require_same_shape(new_gate_bias.shape(), {inputs.size(2), inputs.size(3) / 3});
  require(initial.size(2) * 3 == inputs.size(3), "the state {} does not fit the weights", initial);
  return out;
}

TensorType rnn_steps_type(Value inputs, Value weights, Value initial, bool /*relu*/) {
  require(initial.size(2) == inputs.size(3), "the state {} does not fit the weights", initial);
  return steps_type(inputs, weights, initial, 1);
}

void plain_lstm_kernel(Context& context, Dense inputs, Dense weights, Dense initial, Dense cell,
                       Maybe<Dense> projection, Dense out, Dense final_cell) {
  kernels::plain_lstm_steps(context, {inputs, weights, initial, out}, cell,
                            projection ? &*projection : nullptr, final_cell);
}

void plain_gru_kernel(Context& context, Dense inputs, Dense weights, Dense initial, Dense new_gate_bias,
                      Dense out) {
  kernels::plain_gru_steps(context, {inputs, weights, initial, out}, new_gate_bias.as<double>());
}

void plain_rnn_kernel(Context& context, Dense inputs, Dense weights, Dense initial, bool relu, Dense out) {
  kernels::plain_rnn_steps(context, {inputs, weights, initial, out}, relu);
}

template <const Operator& kPacked>
constexpr Rewrite float_packing(const Operator& op) {
  return rewrite(Entry::Kind::kPacking, op, DType::kFloat32,
                 [](const Node& node) { return with_packed_matrices(node, kPacked, pack_matrices); });
}

}  // namespace

Arg with_packed_matrices(const Node& node, const Operator& packed, Value (*pack)(Value)) {
  const std::span<Arg> args = Tracer::current().region().copy<Arg>(node.args);
  args[1] = pack(node.operand(1));
  if (args.size() > 4 && !args[4].is_none()) args[4] = pack(node.operand(4));
  return call_boxed(packed, args);
}

TensorType packed_rnn_type(Value inputs, Value /*packed*/, Value initial, bool /*relu*/) {
  return {inputs.dtype(), inputs.shape().with(3, initial.size(2))};
}

TensorType packed_gru_type(Value inputs, Value packed, Value initial, Value /*new_gate_bias*/) {
  return packed_rnn_type(inputs, packed, initial, false);
}

std::array<TensorType, 2> packed_lstm_type(Value inputs, Value packed, Value initial, Value cell,
                                           Maybe<Value> /*projection*/) {
  return {packed_rnn_type(inputs, packed, initial, false), cell.type()};
}

extern constexpr Operator kLstmSteps = only_if(
    kHasLstm,
    def<"taper::lstm_steps(Tensor inputs, Tensor weights, Tensor initial, Tensor cell, Tensor? projection) "
        "-> (Tensor, Tensor)",
        lstm_steps_type>());
extern constexpr Kernel kLstmStepsFloat64 = impl<kLstmSteps, plain_lstm_kernel>(DType::kFloat64);
extern constexpr Operator kPackedLstm = only_if(
    kHasLstm,
    def<"taper::packed_lstm(Tensor inputs, Tensor packed, Tensor initial, Tensor cell, Tensor? projection) "
        "-> (Tensor, Tensor)",
        packed_lstm_type>());
extern constexpr Kernel kPackedLstmFloat32 =
    impl<kPackedLstm, packed_lstm_kernel<kernels::kFloatMatrices>>(DType::kFloat32);
extern constexpr Rewrite kPackLstm = only_if(kHasLstm, float_packing<kPackedLstm>(kLstmSteps));

extern constexpr Operator kGruSteps = only_if(
    kHasGru,
    def<"taper::gru_steps(Tensor inputs, Tensor weights, Tensor initial, Tensor new_gate_bias) -> Tensor",
        gru_steps_type>());
extern constexpr Kernel kGruStepsFloat64 = impl<kGruSteps, plain_gru_kernel>(DType::kFloat64);
extern constexpr Operator kPackedGru = only_if(
    kHasGru,
    def<"taper::packed_gru(Tensor inputs, Tensor packed, Tensor initial, Tensor new_gate_bias) -> Tensor",
        packed_gru_type>());
extern constexpr Kernel kPackedGruFloat32 =
    impl<kPackedGru, packed_gru_kernel<kernels::kFloatMatrices>>(DType::kFloat32);
extern constexpr Rewrite kPackGru = only_if(kHasGru, float_packing<kPackedGru>(kGruSteps));

extern constexpr Operator kRnnSteps = only_if(
    kHasRnn, def<"taper::rnn_steps(Tensor inputs, Tensor weights, Tensor initial, bool relu) -> Tensor",
                 rnn_steps_type>());
extern constexpr Kernel kRnnStepsFloat64 = impl<kRnnSteps, plain_rnn_kernel>(DType::kFloat64);
extern constexpr Operator kPackedRnn = only_if(
    kHasRnn, def<"taper::packed_rnn(Tensor inputs, Tensor packed, Tensor initial, bool relu) -> Tensor",
                 packed_rnn_type>());
extern constexpr Kernel kPackedRnnFloat32 =
    impl<kPackedRnn, packed_rnn_kernel<kernels::kFloatMatrices>>(DType::kFloat32);
extern constexpr Rewrite kPackRnn = only_if(kHasRnn, float_packing<kPackedRnn>(kRnnSteps));

}  // namespace taper

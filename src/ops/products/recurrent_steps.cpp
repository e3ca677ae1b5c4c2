#include "ops/products/recurrent_steps.h"

#include "graph/implement.h"
#include "graph/rules.h"
#include "graph/sharding.h"
#include "kernels/products/recurrent.h"
#include "ops/ops.h"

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

// By sample: the second dimension of the inputs, the states and the results.
template <int kStates>
shard::Split recurrent_split(const shard::Cut& cut) {
  shard::Split split(cut.ports.size());
  const int64_t count = std::ssize(split);
  for (int64_t port = 0; port < count; ++port) {
    const bool has_samples = port == 0 || (port >= 2 && port < 2 + kStates) || port >= count - kStates;
    if (has_samples) split[port] = cut.through(port, 1);
  }
  return cut.dim == 1 && split[cut.port].is_shard() ? split : shard::Split();
}

}  // namespace

SymInt recurrent_flops(const Node& node) {
  const Value inputs = node.operand(0);
  const bool projects = node.results.size() == 2 && !node.args[4].is_none();
  const SymInt rows = inputs.size(0) * inputs.size(1) * inputs.size(2);
  return 2 * rows * node.operand(2).size(2) * (inputs.size(3) + (projects ? node.operand(3).size(2) : 0));
}

extern constexpr Operator kLstmSteps = only_if(
    kHasLstm,
    def<"taper::lstm_steps(Tensor inputs, Tensor weights, Tensor initial, Tensor cell, Tensor? projection) "
        "-> (Tensor, Tensor)",
        lstm_steps_type>());
extern constexpr Kernel kLstmStepsFloat64 =
    with_scratch(impl<kLstmSteps, plain_lstm_kernel>(DType::kFloat64));
extern constexpr ShardingRule kLstmStepsSharding =
    only_if(kHasLstm, sharding(kLstmSteps, recurrent_split<2>));
extern constexpr Cost kLstmStepsCost = only_if(kHasLstm, cost(kLstmSteps, recurrent_flops));

extern constexpr Operator kGruSteps = only_if(
    kHasGru,
    def<"taper::gru_steps(Tensor inputs, Tensor weights, Tensor initial, Tensor new_gate_bias) -> Tensor",
        gru_steps_type>());
extern constexpr Kernel kGruStepsFloat64 = with_scratch(impl<kGruSteps, plain_gru_kernel>(DType::kFloat64));
extern constexpr ShardingRule kGruStepsSharding = only_if(kHasGru, sharding(kGruSteps, recurrent_split<1>));
extern constexpr Cost kGruStepsCost = only_if(kHasGru, cost(kGruSteps, recurrent_flops));

extern constexpr Operator kRnnSteps = only_if(
    kHasRnn, def<"taper::rnn_steps(Tensor inputs, Tensor weights, Tensor initial, bool relu) -> Tensor",
                 rnn_steps_type>());
extern constexpr Kernel kRnnStepsFloat64 = with_scratch(impl<kRnnSteps, plain_rnn_kernel>(DType::kFloat64));
extern constexpr ShardingRule kRnnStepsSharding = only_if(kHasRnn, sharding(kRnnSteps, recurrent_split<1>));
extern constexpr Cost kRnnStepsCost = only_if(kHasRnn, cost(kRnnSteps, recurrent_flops));

}  // namespace taper

// Gradients of the recurrent layers. The forward pass has kept every state, so the gates of all steps are
// computed again at once, and only a linear recurrence is left to run step by step.
#include "grad/rule.h"
#include "graph/implement.h"
#include "kernels/products/recurrent_gradient.h"
#include "ops/elementwise/activations.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"
#include "ops/products/recurrent_steps.h"

namespace taper {

namespace {

TensorType cells_type(Value kept, Value /*added*/, Value /*initial*/) { return kept.type(); }

template <class T>
void cells_kernel(Context& /*context*/, Dense kept, Dense added, Dense initial, Dense out) {
  kernels::running_cells<T>(kept, added, initial, out);
}

std::array<TensorType, 4> unrolled_types(Value of_outputs, Value of_final_memory, Value /*weights*/,
                                         Value slopes, Value /*kept*/, Maybe<Value> /*cell_slopes*/,
                                         Maybe<Value> /*projection*/) {
  const Shape& steps = of_outputs.shape();
  return {slopes.type(),
          of_outputs.type(),
          {slopes.dtype(), {steps[0], steps[2], steps[3]}},
          of_final_memory.type()};
}

template <class T>
void unroll_kernel(Context& context, Dense of_outputs, Dense of_final_memory, Dense weights, Dense slopes,
                   Dense kept, Maybe<Dense> cell_slopes, Maybe<Dense> projection, Dense of_gates,
                   Dense of_states, Dense of_initial, Dense of_memory) {
  kernels::unroll_gradient<T>(
      context, {of_outputs, of_final_memory, weights, slopes, kept, cell_slopes ? &*cell_slopes : nullptr,
                projection ? &*projection : nullptr, of_gates, of_states, of_initial, of_memory});
}

}  // namespace

// Their shapes are those of kernels/products/recurrent_gradient.h.
extern constexpr Operator kRunningCells =
    def<"taper::running_cells(Tensor kept, Tensor added, Tensor initial) -> Tensor", cells_type>();
extern constexpr Kernel kRunningCellsFloat32 = impl<kRunningCells, cells_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kRunningCellsFloat64 = impl<kRunningCells, cells_kernel<double>>(DType::kFloat64);

extern constexpr Operator kUnrollGradient = def<
    "taper::unroll_gradient(Tensor of_outputs, Tensor of_final_memory, Tensor weights, Tensor slopes, Tensor "
    "kept, Tensor? cell_slopes, Tensor? projection) -> (Tensor, Tensor, Tensor, Tensor)",
    unrolled_types>();
extern constexpr Kernel kUnrollGradientFloat32 =
    with_scratch(impl<kUnrollGradient, unroll_kernel<float>>(DType::kFloat32));
extern constexpr Kernel kUnrollGradientFloat64 =
    with_scratch(impl<kUnrollGradient, unroll_kernel<double>>(DType::kFloat64));

namespace {

// Between a layer's [steps, batch, directions, width] and [directions, steps, batch, width].
Value by_direction(Value x) { return move_dim(x, 2, 0); }
Value by_step(Value x) { return move_dim(x, 0, 2); }

// What each step started from.
Value previous_of(Value values, Value initial) {
  std::vector<Value> directions;
  for (int64_t at = 0; at < values.size(0).fixed(); ++at) {
    const Value start = unsqueeze(slice(initial, 0, at, 1), 1);
    const Value rest = slice(slice(values, 0, at, 1), 1, at, values.size(1) - 1);
    directions.push_back(at == 0 ? concat({start, rest}, 1) : concat({rest, start}, 1));
  }
  return concat(directions, 0);
}

Value through_weights(Value states, Value weights) {
  return unflatten(matmul(flatten(states, 1, 2), transpose(weights, 1, 2)), 1, states.shape().slice(1, 3));
}

Value weight_gradient(Value of_results, Value states) {
  return matmul(transpose(flatten(of_results, 1, 2), 1, 2), flatten(states, 1, 2));
}

Value gate_of(Value gates, int64_t index, SymInt hidden) { return slice(gates, 3, hidden * index, hidden); }

Value sigmoid_slope(Value y) { return y * (1 - y); }

void lstm_gradient(const Backward& b) {
  const Value weights = b.operand(1);
  const SymInt hidden = b.operand(3).size(2);
  const Value states = previous_of(by_direction(b.result()), b.operand(2));
  const Value recurrent = through_weights(states, weights);
  const auto gate = [&](int64_t at) {
    return gate_of(recurrent, at, hidden) + gate_of(by_direction(b.operand(0)), at, hidden);
  };
  const Value input = sigmoid(gate(0));
  const Value forget = sigmoid(gate(1));
  const Value candidate = tanh(gate(2));
  const Value output = sigmoid(gate(3));
  const Value cells = call(kRunningCells, {forget, input * candidate, b.operand(3)});
  const Value squashed = tanh(cells);
  const Value slopes =
      concat({sigmoid_slope(input) * candidate, sigmoid_slope(forget) * previous_of(cells, b.operand(3)),
              input * (1 - candidate * candidate), sigmoid_slope(output) * squashed},
             3);
  const std::span<Arg> found =
      call_boxed(kUnrollGradient, {{by_direction(b.gradient(0)), b.gradient(1), weights, slopes, forget,
                                    output * (1 - squashed * squashed), b.arg(4)}})
          .items();
  b.give(0, by_step(found[0].tensor()));
  b.give(1, weight_gradient(found[0].tensor(), states));
  b.give(2, found[2].tensor());
  b.give(3, found[3].tensor());
  if (b.wants(4)) b.give(4, weight_gradient(found[1].tensor(), output * squashed));
}

void gru_gradient(const Backward& b) {
  const Value weights = b.operand(1);
  const SymInt hidden = weights.size(2);
  const Value inputs = by_direction(b.operand(0));
  const Value states = previous_of(by_direction(b.result()), b.operand(2));
  const Value recurrent = through_weights(states, weights);
  const Value reset = sigmoid(gate_of(recurrent, 0, hidden) + gate_of(inputs, 0, hidden));
  const Value update = sigmoid(gate_of(recurrent, 1, hidden) + gate_of(inputs, 1, hidden));
  const Value recalled = gate_of(recurrent, 2, hidden) + unsqueeze(unsqueeze(b.operand(3), 1), 1);
  const Value candidate = tanh(reset * recalled + gate_of(inputs, 2, hidden));
  const Value new_slope = (1 - update) * (1 - candidate * candidate);
  const Value slopes = concat({new_slope * recalled * sigmoid_slope(reset),
                               sigmoid_slope(update) * (states - candidate), new_slope * reset},
                              3);
  const std::span<Arg> found =
      call_boxed(kUnrollGradient,
                 {{by_direction(b.gradient()), full_like(b.operand(2), 0), weights, slopes, update, {}, {}}})
          .items();
  const Value of_gates = found[0].tensor();
  b.give(0, by_step(concat({slice(of_gates, 3, 0, hidden * 2), found[1].tensor() * new_slope}, 3)));
  b.give(1, weight_gradient(of_gates, states));
  b.give(2, found[2].tensor() + found[3].tensor());
  b.give(3, sum(gate_of(of_gates, 2, hidden), {1, 2}));
}

// It unrolls as a GRU with one gate that keeps nothing.
void rnn_gradient(const Backward& b) {
  const Value outputs = by_direction(b.result());
  const Value slopes = b.arg(3).number().is(0) ? 1 - outputs * outputs : cast(outputs > 0, outputs.dtype());
  const std::span<Arg> found = call_boxed(kUnrollGradient, {{by_direction(b.gradient()),
                                                             full_like(b.operand(2), 0),
                                                             b.operand(1),
                                                             slopes,
                                                             full_like(outputs, 0),
                                                             {},
                                                             {}}})
                                   .items();
  b.give(0, by_step(found[0].tensor()));
  b.give(1, weight_gradient(found[0].tensor(), previous_of(outputs, b.operand(2))));
  b.give(2, found[2].tensor());
}

}  // namespace

extern constexpr Gradient kLstmStepsGradient = only_if(kHasLstm, rule(kLstmSteps, lstm_gradient));
extern constexpr Gradient kGruStepsGradient = only_if(kHasGru, rule(kGruSteps, gru_gradient));
extern constexpr Gradient kRnnStepsGradient = only_if(kHasRnn, rule(kRnnSteps, rnn_gradient));

}  // namespace taper

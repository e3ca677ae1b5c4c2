// Gradients of the recurrent layers. Given the slopes of all steps' gates, only a linear recurrence is left
// to run step by step. A plain float32 LSTM notes them in its forward pass, and the others compute them from
// the states.
#include "kernels/products/recurrent.h"
#include "grad/rule.h"
#include "graph/implement.h"
#include "graph/rules.h"
#include "kernels/products/recurrent_gradient.h"
#include "lower/packing/packed.h"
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
  return {TensorType{slopes.dtype(), {steps[1], steps[2], steps[0], slopes.size(3)}},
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

std::array<TensorType, 5> sloped_lstm_types(Value inputs, Value /*packed*/, Value initial, Value cell) {
  const Shape steps = {inputs.size(2), inputs.size(0), inputs.size(1), cell.size(2)};
  const DType dtype = inputs.dtype();
  return {{{dtype, inputs.shape().with(3, initial.size(2))},
           cell.type(),
           {dtype, steps.with(3, inputs.size(3))},
           {dtype, steps},
           {dtype, steps}}};
}

void sloped_lstm_kernel(Context& context, Dense inputs, Dense packed, Dense initial, Dense cell, Dense out,
                        Dense final_cell, Dense slopes, Dense kept, Dense cell_slopes) {
  kernels::lstm_steps_with_slopes(context, {inputs, packed.as<float>(), initial, out}, cell.as<float>(),
                                  final_cell.as<float>(),
                                  {slopes.as<float>(), kept.as<float>(), cell_slopes.as<float>()});
}

std::array<TensorType, 2> noted_lstm_types(Value inputs, Value weights, Value initial, Value cell,
                                           Maybe<Value> /*projection*/) {
  return {sloped_lstm_types(inputs, weights, initial, cell)[0], cell.type()};
}

}  // namespace

extern constexpr Operator kSlopedLstm =
    def<"taper::sloped_lstm(Tensor inputs, Tensor packed, Tensor initial, Tensor cell) -> (Tensor, Tensor, "
        "Tensor, Tensor, Tensor)",
        sloped_lstm_types>();
extern constexpr Kernel kSlopedLstmFloat32 =
    with_scratch(impl<kSlopedLstm, sloped_lstm_kernel>(DType::kFloat32));

// What a forward pass becomes once its gradient has asked for the slopes. Lowering merges the two calls.
extern constexpr Operator kNotedLstm =
    def<"taper::noted_lstm(Tensor inputs, Tensor weights, Tensor initial, Tensor cell, Tensor? projection) "
        "-> (Tensor, Tensor)",
        noted_lstm_types>();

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

// Those of kernels::Unrolling, and the outputs before any projection.
struct LstmSlopeValues {
  Value gates;
  Value kept;
  Value cell;
  Value outputs{};
};

Arg run_with_slopes(const Node& node) {
  return call_boxed(kSlopedLstm, {{node.args[0], pack_matrices(kernels::kFloatMatrix, node.operand(1)),
                                   node.args[2], node.args[3]}});
}

LstmSlopeValues noted_slopes(const Node& node) {
  const_cast<Node&>(node).op = &kNotedLstm;
  const std::span<Arg> results = run_with_slopes(node).items();
  return {results[2].tensor(), results[3].tensor(), results[4].tensor()};
}

LstmSlopeValues slopes_from_states(const Backward& b, Value states) {
  const SymInt hidden = b.operand(3).size(2);
  const Value recurrent = through_weights(states, b.operand(1));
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
  return {slopes, forget, output * (1 - squashed * squashed), output * squashed};
}

void lstm_gradient(const Backward& b) {
  const Value states = previous_of(by_direction(b.result()), b.operand(2));
  const bool is_plain = states.dtype() == DType::kFloat32 && b.arg(4).is_none();
  const LstmSlopeValues slopes = is_plain ? noted_slopes(b.node()) : slopes_from_states(b, states);
  const std::span<Arg> found =
      call_boxed(kUnrollGradient, {{by_direction(b.gradient(0)), b.gradient(1), b.arg(1), slopes.gates,
                                    slopes.kept, slopes.cell, b.arg(4)}})
          .items();
  b.give(0, found[0].tensor());
  b.give(1, weight_gradient(by_direction(found[0].tensor()), states));
  b.give(2, found[2].tensor());
  b.give(3, found[3].tensor());
  if (b.wants(4)) b.give(4, weight_gradient(found[1].tensor(), slopes.outputs));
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
  const Value of_gates = by_direction(found[0].tensor());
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
  b.give(0, found[0].tensor());
  b.give(1, weight_gradient(by_direction(found[0].tensor()), previous_of(outputs, b.operand(2))));
  b.give(2, found[2].tensor());
}

}  // namespace

extern constexpr Gradient kLstmStepsGradient = only_if(kHasLstm, rule(kLstmSteps, lstm_gradient));
extern constexpr Gradient kNotedLstmGradient = rule(kNotedLstm, lstm_gradient);
extern constexpr Rewrite kPackNotedLstm = rewrite(Entry::Kind::kPacking, kNotedLstm, run_with_slopes);
extern constexpr Gradient kGruStepsGradient = only_if(kHasGru, rule(kGruSteps, gru_gradient));
extern constexpr Gradient kRnnStepsGradient = only_if(kHasRnn, rule(kRnnSteps, rnn_gradient));

}  // namespace taper

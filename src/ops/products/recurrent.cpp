// Recurrent layers and their cells. A layer is one matrix product for the inputs of all steps, and then one
// sequential kernel.
#include "ops/elementwise/activations.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"
#include "ops/products/recurrent_steps.h"
#include "ops/random/dropout.h"

namespace taper {
namespace {

// One layer's parameters, each with the directions stacked in front. Missing biases are zeros.
struct LayerWeights {
  Value input;
  Value hidden;
  Value input_bias;
  Value hidden_bias;
  Maybe<Value> projection;
};

// A layer's output, [steps, batch, directions, state], and an LSTM's final cell state.
using LayerResult = std::array<Value, 2>;
using Layer = LayerResult(Value x, const LayerWeights& weights, Value state, Value cell);

Value gate_inputs(Value x, Value weight, Value bias) {
  return unflatten(linear(x, flatten(weight, 0, 1), flatten(bias)), 2, weight.shape().slice(0, 2));
}

LayerResult lstm_layer(Value x, const LayerWeights& weights, Value state, Value cell) {
  const Value inputs = gate_inputs(x, weights.input, weights.input_bias + weights.hidden_bias);
  const Arg results = call_boxed(kLstmSteps, {{inputs, weights.hidden, state, cell, weights.projection}});
  return {results.items()[0].tensor(), results.items()[1].tensor()};
}

LayerResult gru_layer(Value x, const LayerWeights& weights, Value state, Value /*cell*/) {
  const SymInt hidden = state.size(-1);
  const Value early_bias = pad(slice(weights.hidden_bias, 1, 0, hidden * 2), 1, 0, hidden, 0);
  const Value inputs = gate_inputs(x, weights.input, weights.input_bias + early_bias);
  return {call(kGruSteps, {inputs, weights.hidden, state, slice(weights.hidden_bias, 1, hidden * 2, hidden)}),
          {}};
}

template <bool kRelu>
LayerResult rnn_layer(Value x, const LayerWeights& weights, Value state, Value /*cell*/) {
  const Value inputs = gate_inputs(x, weights.input, weights.input_bias + weights.hidden_bias);
  return {call(kRnnSteps, {inputs, weights.hidden, state, kRelu}), {}};
}

struct StackOptions {
  bool has_biases;
  int64_t layers;
  double dropped;
  int64_t directions;
  bool batch_first;
};

// `params` holds, for each direction, weight_ih, weight_hh, the two biases if any, and weight_hr if any.
LayerWeights layer_weights(Values params, const StackOptions& options) {
  const int64_t each = std::ssize(params) / options.directions;
  const int64_t plain = options.has_biases ? 4 : 2;
  if (each != plain && each != plain + 1) fail("the number of parameters does not fit the layers");
  const auto stacked = [&](int64_t at, int64_t rank) {
    const std::array both = {params[at], params[params.size() - each + at]};
    require_rank(both[0], rank, rank);
    return stack(Values(both).first(options.directions), 0);
  };
  LayerWeights weights{stacked(0, 2), stacked(1, 2), {}, {}, {}};
  const Value zeros = full(weights.input.shape().slice(0, 2), 0, weights.input.dtype());
  weights.input_bias = options.has_biases ? stacked(2, 1) : zeros;
  weights.hidden_bias = options.has_biases ? stacked(3, 1) : zeros;
  if (each > plain) weights.projection = stacked(plain, 2);
  return weights;
}

// The output, and the final hidden and cell states. `cell` is undefined except for an LSTM.
std::array<Value, 3> run_layers(Layer& layer, Value x, Value state, Value cell, Values params,
                                const StackOptions& options) {
  if (options.layers < 1 || options.layers > std::ssize(params))
    fail("the number of parameters does not fit the layers");
  require_rank(x, 3, 3);
  require_rank(state, 3, 3);
  if (options.batch_first) x = transpose(x, 0, 1);
  const size_t each = params.size() / options.layers;
  std::vector<Value> states;
  std::vector<Value> cells;
  for (int64_t at = 0; at < options.layers; ++at) {
    if (at > 0) x = dropout(x, options.dropped, true);
    const auto own = [&](Value all) {
      return all.defined() ? slice(all, 0, at * options.directions, options.directions) : all;
    };
    const auto [out, final_cell] =
        layer(x, layer_weights(params.subspan(at * each, each), options), own(state), own(cell));
    for (int64_t direction = 0; direction < options.directions; ++direction) {
      states.push_back(select(select(out, 2, direction), 0, direction == 0 ? -1 : 0));
    }
    cells.push_back(final_cell);
    x = flatten(out, 2, 3);
  }
  return {options.batch_first ? transpose(x, 0, 1) : x, stack(states, 0),
          cell.defined() ? concat(cells, 0) : cell};
}

std::array<Value, 3> lstm(Value x, Values states, Values params, bool has_biases, int64_t layers,
                          double dropped, bool train, bool bidirectional, bool batch_first) {
  if (states.size() != 2) fail("an LSTM takes two states");
  return run_layers(lstm_layer, x, states[0], states[1], params,
                    {has_biases, layers, train ? dropped : 0, bidirectional ? 2 : 1, batch_first});
}

template <Layer& kLayer>
std::array<Value, 2> one_state(Value x, Value state, Values params, bool has_biases, int64_t layers,
                               double dropped, bool train, bool bidirectional, bool batch_first) {
  const std::array<Value, 3> results =
      run_layers(kLayer, x, state, {}, params,
                 {has_biases, layers, train ? dropped : 0, bidirectional ? 2 : 1, batch_first});
  return {results[0], results[1]};
}

// The cells are what the fused layers mean, one step at a time.

Value gate(Value gates, int64_t index, Value state) {
  return slice(gates, -1, state.size(-1) * index, state.size(-1));
}

std::array<Value, 2> lstm_cell(Value x, Values states, Value input_weight, Value hidden_weight,
                               Maybe<Value> input_bias, Maybe<Value> hidden_bias) {
  if (states.size() != 2) fail("an LSTM takes two states");
  const Value gates = linear(x, input_weight, input_bias) + linear(states[0], hidden_weight, hidden_bias);
  const Value old = states[1];
  const Value cell =
      sigmoid(gate(gates, 1, old)) * old + sigmoid(gate(gates, 0, old)) * tanh(gate(gates, 2, old));
  return {sigmoid(gate(gates, 3, old)) * tanh(cell), cell};
}

Value gru_cell(Value x, Value state, Value input_weight, Value hidden_weight, Maybe<Value> input_bias,
               Maybe<Value> hidden_bias) {
  const Value from_input = linear(x, input_weight, input_bias);
  const Value from_state = linear(state, hidden_weight, hidden_bias);
  const Value reset = sigmoid(gate(from_input, 0, state) + gate(from_state, 0, state));
  const Value update = sigmoid(gate(from_input, 1, state) + gate(from_state, 1, state));
  const Value candidate = tanh(gate(from_input, 2, state) + reset * gate(from_state, 2, state));
  return (state - candidate) * update + candidate;
}

template <Value (*kActivation)(Value)>
Value rnn_cell(Value x, Value state, Value input_weight, Value hidden_weight, Maybe<Value> input_bias,
               Maybe<Value> hidden_bias) {
  return kActivation(linear(x, input_weight, input_bias) + linear(state, hidden_weight, hidden_bias));
}

}  // namespace

extern constexpr Operator kAtenLstm =
    def<"aten::lstm.input(Tensor input, Tensor[] hx, Tensor[] params, bool has_biases, int num_layers, float "
        "dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor, Tensor)",
        lstm>();
extern constexpr Operator kAtenGru =
    def<"aten::gru.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float "
        "dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)",
        one_state<gru_layer>>();
extern constexpr Operator kAtenRnnTanh =
    def<"aten::rnn_tanh.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, "
        "float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)",
        one_state<rnn_layer<false>>>();
extern constexpr Operator kAtenRnnRelu =
    def<"aten::rnn_relu.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, "
        "float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)",
        one_state<rnn_layer<true>>>();
extern constexpr Operator kAtenLstmCell =
    def<"aten::lstm_cell(Tensor input, Tensor[] hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? "
        "b_hh=None) -> (Tensor, Tensor)",
        lstm_cell>();
extern constexpr Operator kAtenGruCell =
    def<"aten::gru_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? "
        "b_hh=None) -> Tensor",
        gru_cell>();
extern constexpr Operator kAtenRnnTanhCell =
    def<"aten::rnn_tanh_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? "
        "b_hh=None) -> Tensor",
        rnn_cell<tanh>>();
extern constexpr Operator kAtenRnnReluCell =
    def<"aten::rnn_relu_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? "
        "b_hh=None) -> Tensor",
        rnn_cell<relu>>();

}  // namespace taper

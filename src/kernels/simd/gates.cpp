#define TAPER_ANY_LANES
#include "kernels/products/gates.h"

#include "kernels/simd/math.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

void lstm_gates(const float* gates, int64_t hidden, float* cell, float* state) {
  for (int64_t c = 0; c < hidden; c += kLanes) {
    const Floats input = math::sigmoid(load(gates + c));
    const Floats forget = math::sigmoid(load(gates + hidden + c));
    const Floats candidate = math::tanh(load(gates + 2 * hidden + c));
    store(hn::MulAdd(forget, load(cell + c), hn::Mul(input, candidate)), cell + c);
  }
  // A loop of its own shortens the chain of dependent steps, so that iterations overlap.
  for (int64_t c = 0; c < hidden; c += kLanes) {
    const Floats output = math::sigmoid(load(gates + 3 * hidden + c));
    store(hn::Mul(output, math::tanh(load(cell + c))), state + c);
  }
}

void lstm_gates_with_slopes(const float* gates, int64_t hidden, float* cell, float* state,
                            const LstmSlopes& slopes) {
  const auto sigmoid_slope = [](Floats y) HWY_ATTR { return hn::Mul(y, hn::Sub(splat(1), y)); };
  const auto tanh_slope = [](Floats y) HWY_ATTR { return hn::NegMulAdd(y, y, splat(1)); };
  const auto keep = [hidden](Floats x, float* row, int64_t c) HWY_ATTR {
    c + kLanes <= hidden ? store(x, row + c) : store_first(x, row + c, hidden - c);
  };
  for (int64_t c = 0; c < hidden; c += kLanes) {
    const Floats input = math::sigmoid(load(gates + c));
    const Floats forget = math::sigmoid(load(gates + hidden + c));
    const Floats candidate = math::tanh(load(gates + 2 * hidden + c));
    const Floats before = load(cell + c);
    store(hn::MulAdd(forget, before, hn::Mul(input, candidate)), cell + c);
    keep(hn::Mul(sigmoid_slope(input), candidate), slopes.gates, c);
    keep(hn::Mul(sigmoid_slope(forget), before), slopes.gates + hidden, c);
    keep(hn::Mul(tanh_slope(candidate), input), slopes.gates + 2 * hidden, c);
    keep(forget, slopes.kept, c);
  }
  for (int64_t c = 0; c < hidden; c += kLanes) {
    const Floats output = math::sigmoid(load(gates + 3 * hidden + c));
    const Floats squashed = math::tanh(load(cell + c));
    store(hn::Mul(output, squashed), state + c);
    keep(hn::Mul(sigmoid_slope(output), squashed), slopes.gates + 3 * hidden, c);
    keep(hn::Mul(tanh_slope(squashed), output), slopes.cell, c);
  }
}

void gru_gates(const float* inputs, const float* recurrent, const float* new_gate_bias, int64_t hidden,
               float* state) {
  for (int64_t c = 0; c < hidden; c += kLanes) {
    const float* x = inputs + c;
    const float* h = recurrent + c;
    const Floats reset = math::sigmoid(hn::Add(load(x), load(h)));
    const Floats update = math::sigmoid(hn::Add(load(x + hidden), load(h + hidden)));
    const Floats memory = hn::Add(load(h + 2 * hidden), load(new_gate_bias + c));
    const Floats candidate = math::tanh(hn::MulAdd(reset, memory, load(x + 2 * hidden)));
    store(hn::MulAdd(hn::Sub(load(state + c), candidate), update, candidate), state + c);
  }
}

void rnn_gate(const float* sums, int64_t hidden, bool relu, float* state) {
  for (int64_t c = 0; c < hidden; c += kLanes)
    store(relu ? at_least(load(sums + c), splat(0)) : math::tanh(load(sums + c)), state + c);
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

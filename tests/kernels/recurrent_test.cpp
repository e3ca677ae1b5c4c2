#include "kernels/products/recurrent.h"

#include <cmath>

#include "kernels/products.h"

namespace taper::kernels {
namespace {

struct RecurrentSizes {
  int64_t steps;
  int64_t batch;
  int64_t directions;
  int64_t hidden;
};

// Small ones, then some that threads share by direction, by sequence and within a step.
std::vector<RecurrentSizes> recurrent_sizes(Random& random) {
  std::vector<RecurrentSizes> sizes = {{8, 1, 2, 70}, {4, 13, 1, 50}, {2, 1, 1, 210}, {2, 250, 2, 3}};
  for (int trial = 0; trial < 40; ++trial) {
    sizes.push_back({random.integer(0, 4), random.pick({0, 1, 1, 2, 7}), random.integer(1, 2),
                     random.pick({1, 5, 16, 19, 33})});
  }
  return sizes;
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

// Small enough that rounding errors do not grow from step to step.
Tensor recurrent_weights(Random& random, const Shape& shape) {
  Tensor weights = random.tensor(shape);
  for (float& weight : std::span(floats_of(weights), weights.numel())) weight /= std::sqrt(shape[2]);
  return weights;
}

std::vector<double> times_matrix(const std::vector<double>& x, const Tensor& weights, int64_t direction) {
  std::vector<double> y(view_of(weights).size(1));
  const float* weight = floats_of(weights) + direction * y.size() * x.size();
  for (double& sum : y) {
    for (const double element : x) sum += element * *weight++;
  }
  return y;
}

// The layer's output, where step(direction, sequence, inputs, state) gives the next state.
template <class Step>
std::vector<double> unrolled(const RecurrentSizes& sizes, const Tensor& inputs, const Tensor& initial,
                             const Step& step) {
  const int64_t width = view_of(initial).size(2);
  std::vector<double> out(sizes.steps * sizes.batch * sizes.directions * width);
  for (int64_t sequence = 0; sequence < sizes.directions * sizes.batch; ++sequence) {
    const int64_t direction = sequence / sizes.batch;
    std::vector<double> state(floats_of(initial) + sequence * width,
                              floats_of(initial) + (sequence + 1) * width);
    for (int64_t i = 0; i < sizes.steps; ++i) {
      const int64_t time = direction == 0 ? i : sizes.steps - 1 - i;
      const int64_t row = (time * sizes.batch + sequence % sizes.batch) * sizes.directions + direction;
      state = step(direction, sequence, floats_of(inputs) + row * view_of(inputs).size(3), state);
      std::ranges::copy(state, out.begin() + row * width);
    }
  }
  return out;
}

TEST(Lstm, EqualsThePlainLoopWithAndWithoutAProjection) {
  Random random;
  for (const RecurrentSizes& sizes : recurrent_sizes(random)) {
    const int64_t hidden = sizes.hidden;
    const bool projects = random.pick({true, false, false});
    const int64_t width = projects ? hidden / 2 + 1 : hidden;
    SCOPED_TRACE(testing::PrintToString(Shape{sizes.steps, sizes.batch, sizes.directions, hidden, width}));
    const Tensor inputs = random.tensor({sizes.steps, sizes.batch, sizes.directions, 4 * hidden});
    const Tensor weights = recurrent_weights(random, {sizes.directions, 4 * hidden, width});
    const Tensor projection = recurrent_weights(random, {sizes.directions, width, hidden});
    const Tensor initial = random.tensor({sizes.directions, sizes.batch, width});
    const Tensor cell = random.tensor({sizes.directions, sizes.batch, hidden});
    std::vector<double> cells(floats_of(cell), floats_of(cell) + cell.numel());
    const auto step = [&](int64_t direction, int64_t sequence, const float* x,
                          const std::vector<double>& state) {
      const std::vector<double> h = times_matrix(state, weights, direction);
      std::vector<double> next(hidden);
      for (int64_t c = 0; c < hidden; ++c) {
        const auto gate = [&](int64_t index) { return x[index * hidden + c] + h[index * hidden + c]; };
        double& memory = cells[sequence * hidden + c];
        memory = logistic(gate(1)) * memory + logistic(gate(0)) * std::tanh(gate(2));
        next[c] = logistic(gate(3)) * std::tanh(memory);
      }
      return projects ? times_matrix(next, projection, direction) : next;
    };
    const std::vector<double> expected = unrolled(sizes, inputs, initial, step);
    for_each_simd_level([&] {
      Memory memory[2];
      const float* packed = pack_each(weights, memory[0]);
      const float* packed_projection = projects ? pack_each(projection, memory[1]) : nullptr;
      expect_result({sizes.steps, sizes.batch, sizes.directions, width}, expected, 1e-5,
                    [&](Context& context, const View& out) {
                      const Tensor final_cell = random.tensor({sizes.directions, sizes.batch, hidden});
                      lstm_steps(context, {view_of(inputs), packed, view_of(initial), out}, floats_of(cell),
                                 packed_projection, floats_of(final_cell));
                      EXPECT_TRUE(all_close(elements(final_cell), cells, 1e-5, 1e-5));
                    });
    });
  }
}

TEST(Gru, EqualsThePlainLoop) {
  Random random;
  for (const RecurrentSizes& sizes : recurrent_sizes(random)) {
    const int64_t hidden = sizes.hidden;
    SCOPED_TRACE(testing::PrintToString(Shape{sizes.steps, sizes.batch, sizes.directions, hidden}));
    const Tensor inputs = random.tensor({sizes.steps, sizes.batch, sizes.directions, 3 * hidden});
    const Tensor weights = recurrent_weights(random, {sizes.directions, 3 * hidden, hidden});
    const Tensor bias = random.tensor({sizes.directions, hidden});
    const Tensor initial = random.tensor({sizes.directions, sizes.batch, hidden});
    const auto step = [&](int64_t direction, int64_t, const float* x, std::vector<double> state) {
      const std::vector<double> h = times_matrix(state, weights, direction);
      for (int64_t c = 0; c < hidden; ++c) {
        const double reset = logistic(x[c] + h[c]);
        const double update = logistic(x[hidden + c] + h[hidden + c]);
        const double memory = h[2 * hidden + c] + floats_of(bias)[direction * hidden + c];
        state[c] = (1 - update) * std::tanh(x[2 * hidden + c] + reset * memory) + update * state[c];
      }
      return state;
    };
    const std::vector<double> expected = unrolled(sizes, inputs, initial, step);
    for_each_simd_level([&] {
      Memory memory;
      const float* packed = pack_each(weights, memory);
      expect_result({sizes.steps, sizes.batch, sizes.directions, hidden}, expected, 1e-5,
                    [&](Context& context, const View& out) {
                      gru_steps(context, {view_of(inputs), packed, view_of(initial), out}, floats_of(bias));
                    });
    });
  }
}

}  // namespace
}  // namespace taper::kernels

// Recurrent layers in float64, as plain loops.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/products/recurrent.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

// to = matrices[direction] @ from
void apply_matrix(const View& matrices, int64_t direction, const double* from, double* to) {
  const int64_t depth = matrices.size(2);
  const double* row = matrices.as<double>() + direction * matrices.stride(0);
  for (int64_t at = 0; at < matrices.size(1); ++at, row += depth)
    to[at] = std::inner_product(row, row + depth, from, 0.0);
}

// One step of one sequence in one direction.
struct PlainStep {
  int64_t direction;
  int64_t sequence;  // counts through the first two dimensions of a state
  const double* inputs;
  double* recurrent;  // the product of weight_hh and `previous`, free to overwrite
  const double* previous;
  double* state;
};

template <class Gates>
void for_each_plain_step(Context& context, const PlainRecurrence& layer, const Gates& gates) {
  const int64_t steps = layer.out.size(0);
  const int64_t batch = layer.out.size(1);
  const int64_t width = layer.inputs.size(3);
  if (width == 0) return;
  auto* const scratch = context.scratch<double>(context.workers() * width);
  if (context.measuring) return;
  const int64_t cost = 16 * layer.inputs.numel() * layer.out.size(3);
  for_each_item(context, layer.out.size(2) * batch, cost, [&](int64_t sequence, int worker) {
    const int64_t direction = sequence / batch;
    const double* previous = layer.initial.as<double>() + sequence * layer.out.size(3);
    for (int64_t step = 0; step < steps; ++step) {
      const int64_t time = direction == 0 ? step : steps - 1 - step;
      const int64_t row = (time * batch + sequence % batch) * layer.out.size(2) + direction;
      double* const state = layer.out.as<double>() + row * layer.out.size(3);
      apply_matrix(layer.weights, direction, previous, scratch + worker * width);
      gates(PlainStep{direction, sequence, layer.inputs.as<double>() + row * width, scratch + worker * width,
                      previous, state});
      previous = state;
    }
  });
}

}  // namespace

void plain_lstm_steps(Context& context, const PlainRecurrence& layer, const View& cell,
                      const View* projection, const View& final_cell) {
  const int64_t hidden = cell.size(2);
  if (!context.measuring) std::copy_n(cell.as<double>(), cell.numel(), final_cell.as<double>());
  for_each_plain_step(context, layer, [&](const PlainStep& step) {
    double* const cells = final_cell.as<double>() + step.sequence * hidden;
    double* const outputs = projection != nullptr ? step.recurrent : step.state;
    for (int64_t at = 0; at < hidden; ++at) {
      const auto gate = [&](int64_t index) {
        return step.inputs[index * hidden + at] + step.recurrent[index * hidden + at];
      };
      cells[at] = logistic(gate(1)) * cells[at] + logistic(gate(0)) * std::tanh(gate(2));
      outputs[at] = logistic(gate(3)) * std::tanh(cells[at]);
    }
    if (projection != nullptr) apply_matrix(*projection, step.direction, outputs, step.state);
  });
}

void plain_gru_steps(Context& context, const PlainRecurrence& layer, const double* new_gate_bias) {
  const int64_t hidden = layer.out.size(3);
  for_each_plain_step(context, layer, [&](const PlainStep& step) {
    for (int64_t at = 0; at < hidden; ++at) {
      const double reset = logistic(step.inputs[at] + step.recurrent[at]);
      const double update = logistic(step.inputs[hidden + at] + step.recurrent[hidden + at]);
      const double memory = step.recurrent[2 * hidden + at] + new_gate_bias[step.direction * hidden + at];
      const double candidate = std::tanh(step.inputs[2 * hidden + at] + reset * memory);
      step.state[at] = (step.previous[at] - candidate) * update + candidate;
    }
  });
}

void plain_rnn_steps(Context& context, const PlainRecurrence& layer, bool relu) {
  for_each_plain_step(context, layer, [&](const PlainStep& step) {
    for (int64_t at = 0; at < layer.out.size(3); ++at) {
      const double sum = step.inputs[at] + step.recurrent[at];
      step.state[at] = relu ? std::max(sum, 0.0) : std::tanh(sum);
    }
  });
}

}  // namespace taper::kernels

#include "kernels/products/recurrent.h"

#include <algorithm>
#include <cstring>

#include "kernels/products/gates.h"
#include "kernels/products/product.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

// Some sequences of the batch in one direction, which one task takes through all the steps. Its arrays have a
// row for each sequence, `stride` apart, which leaves room for the gates to overrun.
struct Strand {
  const Recurrence& layer;
  const Cpu& cpu;
  Context* threads;  // null unless this is the only task
  int64_t direction;
  int64_t first;
  int64_t rows;
  int64_t stride;
  float* arrays;
  float* spare;  // for WeightFormat::multiply

  float* array(int64_t index) const { return arrays + index * rows * stride; }

  int64_t time_at(int64_t step) const { return direction == 0 ? step : layer.out.shape[0] - 1 - step; }

  // This strand's first row at its `step`th step, in `inputs` or `out`.
  float* at_step(const View& view, int64_t step) const {
    return view.as<float>() +
           ((time_at(step) * view.shape[1] + first) * view.shape[2] + direction) * view.shape[3];
  }

  // Where its first row is in a tensor of [directions, batch, width].
  int64_t state_offset(int64_t width) const { return (direction * layer.out.shape[1] + first) * width; }

  void copy_rows(const float* from, int64_t from_stride, int64_t width, float* to, int64_t to_stride) const {
    for (int64_t r = 0; r < rows; ++r) std::copy_n(from + r * from_stride, width, to + r * to_stride);
  }

  // to = from @ weights.T + residual, where the residual is laid out as the layer's inputs.
  void project(const float* from, int64_t depth, const float* weights, int64_t columns, const float* residual,
               int64_t step, float* to) const {
    const Term added = {residual, layer.inputs.shape[2] * columns, false};
    const WeightFormat& format = layer.format->on(cpu, {depth, columns});
    const Product product{.rows = rows,
                          .columns = columns,
                          .depth = depth,
                          .a = from,
                          .a_stride = stride,
                          .b = weights + direction * format.packed_size({depth, columns}),
                          .epilogue = {{&added, residual != nullptr ? 1U : 0U}},
                          .out = to,
                          .out_stride = stride,
                          .backwards = step % 2 == 1};
    format.multiply(cpu, threads, product, spare);
  }
};

// Calls body(strand) for strands that cover the layer, each with `arrays` arrays of zeros.
template <class Body>
void for_each_strand(Context& context, const Recurrence& layer, int64_t arrays, const Body& body) {
  const int64_t batch = layer.out.shape[1];
  const int64_t directions = layer.out.shape[2];
  const int64_t gates = layer.inputs.shape[3];
  if (batch == 0 || gates == 0) return;
  const int64_t cost = layer.out.shape[0] * directions * product_cost(batch, gates, layer.out.shape[3]);
  // Every strand reads all the weights at each step, so there are no more than the threads need.
  constexpr int64_t kFewestRows = 4;
  const int64_t tasks = std::min<int64_t>(context.workers(), useful_tasks(context, cost));
  const int64_t wanted = std::min(ceil_div(tasks, directions), ceil_div(batch, kFewestRows));
  const int64_t rows = std::min(ceil_div(batch, wanted), kMaxBlockRows);
  const int64_t strands = ceil_div(batch, rows) * directions;
  const int64_t stride = round_up(std::max(gates, layer.out.shape[3]), kLineFloats) + kLineFloats;
  const auto spare_floats = layer.format->spare_floats;
  const WorkerScratch scratch(
      context, arrays * rows * stride + (spare_floats != nullptr ? spare_floats(rows, stride) : 0));
  if (context.measuring) return;
  const auto run = [&](int64_t index, int worker) {
    const int64_t first = index / directions * rows;
    std::memset(scratch.of(worker), 0, arrays * rows * stride * sizeof(float));
    body(Strand{layer, context.cpu, strands == 1 ? &context : nullptr, index % directions, first,
                std::min(rows, batch - first), stride, scratch.of(worker),
                scratch.of(worker) + arrays * rows * stride});
  };
  strands == 1 ? run(0, 0) : for_each_item(context, strands, cost, run);
}

// apply_gates(gates, hidden, cell, output, row) gets the row's place in [directions, steps, batch].
template <class ApplyGates>
void run_lstm(Context& context, const Recurrence& layer, const float* cell, const float* projection,
              float* final_cell, const ApplyGates& apply_gates) {
  const int64_t hidden = layer.inputs.shape[3] / 4;
  const int64_t width = layer.out.shape[3];
  for_each_strand(context, layer, projection != nullptr ? 4 : 3, [&](const Strand& strand) {
    float* gates = strand.array(0);
    float* cells = strand.array(1);
    float* states = strand.array(2);
    float* outputs = projection != nullptr ? strand.array(3) : states;
    strand.copy_rows(cell + strand.state_offset(hidden), hidden, hidden, cells, strand.stride);
    strand.copy_rows(layer.initial.as<float>() + strand.state_offset(width), width, width, states,
                     strand.stride);
    for (int64_t step = 0; step < layer.out.shape[0]; ++step) {
      strand.project(states, width, layer.weights, 4 * hidden, strand.at_step(layer.inputs, step), step,
                     gates);
      int64_t row =
          (strand.direction * layer.out.shape[0] + strand.time_at(step)) * layer.out.shape[1] + strand.first;
      for (int64_t at = 0; at < strand.rows * strand.stride; at += strand.stride)
        apply_gates(gates + at, hidden, cells + at, outputs + at, row++);
      if (projection != nullptr) strand.project(outputs, hidden, projection, width, nullptr, step, states);
      strand.copy_rows(states, strand.stride, width, strand.at_step(layer.out, step),
                       layer.out.shape[2] * width);
    }
    strand.copy_rows(cells, strand.stride, hidden, final_cell + strand.state_offset(hidden), hidden);
  });
}

}  // namespace

void lstm_steps(Context& context, const Recurrence& layer, const float* cell, const float* projection,
                float* final_cell) {
  run_lstm(context, layer, cell, projection, final_cell,
           [&](const float* gates, int64_t hidden, float* own, float* state, int64_t /*row*/) {
             lstm_gates[context.cpu](gates, hidden, own, state);
           });
}

void lstm_steps_with_slopes(Context& context, const Recurrence& layer, const float* cell, float* final_cell,
                            const LstmSlopes& slopes) {
  run_lstm(context, layer, cell, nullptr, final_cell,
           [&](const float* gates, int64_t hidden, float* own, float* state, int64_t row) {
             const int64_t at = row * hidden;
             lstm_gates_with_slopes[context.cpu](gates, hidden, own, state,
                                                 {slopes.gates + 4 * at, slopes.kept + at, slopes.cell + at});
           });
}

void gru_steps(Context& context, const Recurrence& layer, const float* new_gate_bias) {
  const int64_t hidden = layer.out.shape[3];
  const int64_t directions = layer.out.shape[2];
  for_each_strand(context, layer, 4, [&](const Strand& strand) {
    float* inputs = strand.array(0);
    float* recurrent = strand.array(1);
    float* states = strand.array(2);
    float* bias = strand.array(3);
    std::copy_n(new_gate_bias + strand.direction * hidden, hidden, bias);
    strand.copy_rows(layer.initial.as<float>() + strand.state_offset(hidden), hidden, hidden, states,
                     strand.stride);
    for (int64_t step = 0; step < layer.out.shape[0]; ++step) {
      strand.copy_rows(strand.at_step(layer.inputs, step), directions * 3 * hidden, 3 * hidden, inputs,
                       strand.stride);
      strand.project(states, hidden, layer.weights, 3 * hidden, nullptr, step, recurrent);
      for (int64_t at = 0; at < strand.rows * strand.stride; at += strand.stride) {
        gru_gates[context.cpu](inputs + at, recurrent + at, bias, hidden, states + at);
      }
      strand.copy_rows(states, strand.stride, hidden, strand.at_step(layer.out, step), directions * hidden);
    }
  });
}

void rnn_steps(Context& context, const Recurrence& layer, bool relu) {
  const int64_t hidden = layer.out.shape[3];
  for_each_strand(context, layer, 2, [&](const Strand& strand) {
    float* sums = strand.array(0);
    float* states = strand.array(1);
    strand.copy_rows(layer.initial.as<float>() + strand.state_offset(hidden), hidden, hidden, states,
                     strand.stride);
    for (int64_t step = 0; step < layer.out.shape[0]; ++step) {
      strand.project(states, hidden, layer.weights, hidden, strand.at_step(layer.inputs, step), step, sums);
      for (int64_t at = 0; at < strand.rows * strand.stride; at += strand.stride) {
        rnn_gate[context.cpu](sums + at, hidden, relu, states + at);
      }
      strand.copy_rows(states, strand.stride, hidden, strand.at_step(layer.out, step),
                       layer.out.shape[2] * hidden);
    }
  });
}

}  // namespace taper::kernels

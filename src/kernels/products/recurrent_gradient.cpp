#include "kernels/products/recurrent_gradient.h"

#include <optional>

#include "kernels/lanes.h"
#include "kernels/products/gemm.h"
#include "kernels/products/panels.h"
#include "kernels/products/product.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

int64_t time_of(int64_t direction, int64_t step, int64_t steps) {
  return direction == 0 ? step : steps - 1 - step;
}

// Multiplies rows by one direction's matrix of `matrices`, which float32 packs into `packed` first.
template <class T>
class StepProduct {
 public:
  StepProduct(const Cpu& cpu, const View& matrices, int64_t direction, float* packed)
      : cpu_(cpu),
        depth_(matrices.size(1)),
        columns_(matrices.size(2)),
        matrix_(matrices.as<T>() + direction * depth_ * columns_) {
    if constexpr (std::is_same_v<T, float>) {
      pack_panels(cpu_, {matrix_, columns_, depth_, 1, columns_}, 0, depth_, packed);
      matrix_ = packed;
    }
  }

  static int64_t floats(const View& matrices) {
    return packed_matrix_size(matrices.size(2), matrices.size(1));
  }

  void apply(const T* from, int64_t stride, int64_t rows, int64_t step, T* to) const {
    if constexpr (std::is_same_v<T, float>) {
      multiply(cpu_, {.rows = rows,
                      .columns = columns_,
                      .depth = depth_,
                      .a = from,
                      .a_stride = stride,
                      .b = matrix_,
                      .out = to,
                      .out_stride = columns_,
                      .backwards = step % 2 == 1});
    } else {
      std::fill_n(to, rows * columns_, T{0});
      for (int64_t at = 0; at < rows * depth_; ++at) {
        for (int64_t c = 0; c < columns_; ++c)
          to[at / depth_ * columns_ + c] +=
              from[at / depth_ * stride + at % depth_] * matrix_[at % depth_ * columns_ + c];
      }
    }
  }

 private:
  const Cpu& cpu_;
  int64_t depth_;
  int64_t columns_;
  const T* matrix_;
};

// One step of one sequence, whose place among all steps is `row`. `output` is the gradient of what the gates
// give, and a GRU's already includes that of its memory.
template <class T>
void pass_through_gates(const Unrolling& layer, int64_t row, const T* output, T* memory, T* of_gates) {
  const int64_t hidden = layer.kept.size(3);
  const int64_t width = layer.slopes.size(3);
  if (layer.cell_slopes != nullptr) {
    const T* const cell_slopes = layer.cell_slopes->as<T>() + row * hidden;
    for_each_lane(hidden, [=](int64_t i) { memory[i] += output[i] * cell_slopes[i]; });
  } else {
    std::copy_n(output, hidden, memory);
  }
  for (int64_t first = 0; first < width; first += hidden) {
    const T* const from = first < 3 * hidden ? memory : output;
    const T* const slopes = layer.slopes.as<T>() + row * width + first;
    T* const gates = of_gates + first;
    for_each_lane(hidden, [=](int64_t i) { gates[i] = from[i] * slopes[i]; });
  }
  const T* const kept = layer.kept.as<T>() + row * hidden;
  for_each_lane(hidden, [=](int64_t i) { memory[i] *= kept[i]; });
}

// Takes `rows` sequences from `first` on through all steps. `scratch` has room for both packed matrices, and
// then for the rows' outputs before the projection.
template <class T>
void unroll_rows(const Cpu& cpu, const Unrolling& layer, int64_t direction, int64_t first, int64_t rows,
                 float* scratch) {
  const int64_t steps = layer.kept.size(1);
  const int64_t batch = layer.kept.size(2);
  const int64_t hidden = layer.kept.size(3);
  const int64_t state = layer.of_states.size(3);
  const int64_t stride = layer.of_gates.size(2) * layer.of_gates.size(3);
  const StepProduct<T> weights(cpu, layer.weights, direction, scratch);
  scratch += StepProduct<T>::floats(layer.weights);
  std::optional<StepProduct<T>> projection;
  if (layer.projection != nullptr) {
    projection.emplace(cpu, *layer.projection, direction, scratch);
    scratch += StepProduct<T>::floats(*layer.projection);
  }
  T* const carried = layer.of_initial.as<T>() + (direction * batch + first) * state;
  T* const memory = layer.of_memory.as<T>() + (direction * batch + first) * hidden;
  std::fill_n(carried, rows * state, T{0});
  std::copy_n(layer.of_final_memory.as<T>() + (direction * batch + first) * hidden, rows * hidden, memory);
  for (int64_t step = steps - 1; step >= 0; --step) {
    const int64_t row = (direction * steps + time_of(direction, step, steps)) * batch + first;
    const T* const given = layer.of_outputs.as<T>() + row * state;
    T* const states = layer.of_states.as<T>() + row * state;
    for_each_lane(rows * state, [=](int64_t i) { states[i] = given[i] + carried[i]; });
    if (layer.cell_slopes == nullptr) for_each_lane(rows * state, [=](int64_t i) { states[i] += memory[i]; });
    T* const outputs = projection ? reinterpret_cast<T*>(scratch) : states;
    if (projection) projection->apply(states, state, rows, step, outputs);
    T* const gates = layer.of_gates.as<T>() + (time_of(direction, step, steps) * batch + first) * stride +
                     direction * layer.slopes.size(3);
    for (int64_t r = 0; r < rows; ++r)
      pass_through_gates(layer, row + r, outputs + r * hidden, memory + r * hidden, gates + r * stride);
    weights.apply(gates, stride, rows, step, carried);
  }
}

}  // namespace

template <class T>
void running_cells(const View& kept, const View& added, const View& initial, const View& out) {
  const int64_t steps = out.size(1);
  const int64_t width = out.size(2) * out.size(3);
  for (int64_t direction = 0; direction < out.size(0); ++direction) {
    const T* before = initial.as<T>() + direction * width;
    for (int64_t step = 0; step < steps; ++step) {
      const int64_t at = (direction * steps + time_of(direction, step, steps)) * width;
      const T* const factors = kept.as<T>() + at;
      const T* const terms = added.as<T>() + at;
      T* const cells = out.as<T>() + at;
      for_each_lane(width, [=](int64_t i) { cells[i] = factors[i] * before[i] + terms[i]; });
      before = cells;
    }
  }
}

template <class T>
void unroll_gradient(Context& context, const Unrolling& layer) {
  const int64_t directions = layer.kept.size(0);
  const int64_t batch = layer.kept.size(2);
  if (batch == 0) return;
  const int64_t cost =
      layer.kept.size(1) * directions * product_cost(batch, layer.weights.size(2), layer.weights.size(1));
  // Every task reads all of a direction's weights at each step, so there are no more than the threads need.
  constexpr int64_t kFewestRows = 4;
  const int64_t tasks = std::min<int64_t>(context.workers(), useful_tasks(context, cost));
  const int64_t rows = ceil_div(batch, std::min(ceil_div(tasks, directions), ceil_div(batch, kFewestRows)));
  int64_t floats = StepProduct<T>::floats(layer.weights);
  if (layer.projection != nullptr)
    floats += StepProduct<T>::floats(*layer.projection) + 2 * rows * layer.kept.size(3);
  const WorkerScratch scratch(context, floats);
  if (context.measuring) return;
  for_each_item(context, ceil_div(batch, rows) * directions, cost, [&](int64_t item, int worker) {
    const int64_t first = item / directions * rows;
    unroll_rows<T>(context.cpu, layer, item % directions, first, std::min(rows, batch - first),
                   scratch.of(worker));
  });
}

template void running_cells<float>(const View&, const View&, const View&, const View&);
template void running_cells<double>(const View&, const View&, const View&, const View&);
template void unroll_gradient<float>(Context&, const Unrolling&);
template void unroll_gradient<double>(Context&, const Unrolling&);

}  // namespace taper::kernels

#include "kernels/products/unit_pairs.h"

#include <algorithm>
#include <type_traits>

#include "core/half.h"
#include "kernels/images/taps.h"
#include "kernels/products/half_tiles.h"
#include "kernels/products/matrix_unit.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

int64_t pair_words(const WeightShape& shape) {
  return ceil_div(shape.window.size[0] * shape.window.size[1] * (shape.in_channels / shape.groups), 2);
}

int64_t words_in_block(const WeightShape& shape) {
  return round_up(pair_words(shape), kUnitLines) * kUnitWords;
}

int64_t blocks_in_group(const WeightShape& shape) {
  return ceil_div(shape.out_channels / shape.groups, kUnitWords);
}

template <class T>
void pack_for_unit(Context& context, const WeightShape& shape, const View& weights, T* packed) {
  const int64_t columns = shape.out_channels / shape.groups;
  const int64_t blocks = blocks_in_group(shape);
  const int64_t size = 2 * words_in_block(shape);
  const int64_t channels = weights.shape[1];
  const int64_t width = shape.window.size[1];
  for_each_item(context, shape.groups * blocks, 32 * weights.numel(), [&](int64_t item, int) {
    T* const block = packed + item * size;
    std::fill_n(block, size, T{});
    const int64_t first = item % blocks * kUnitWords;
    const int64_t count = std::min(kUnitWords, columns - first);
    const int64_t stride = weights.strides[0];
    for (int64_t tap = 0, k = 0; tap < shape.window.size[0] * width; ++tap) {
      int64_t offset = (item / blocks * columns + first) * stride;
      if (weights.rank > 2) offset += tap / width * weights.strides[2] + tap % width * weights.strides[3];
      for (int64_t channel = 0; channel < channels; ++channel, ++k) {
        const float* const from = weights.as<float>() + offset + channel * weights.strides[1];
        T* const to = block + (k & -2) * kUnitWords + (k & 1);
        for (int64_t c = 0; c < count; ++c) {
          if constexpr (std::is_same_v<T, float>) {
            to[2 * c] = from[c * stride];
          } else {
            to[2 * c] = to_bfloat16(from[c * stride]);
          }
        }
      }
    }
  });
}

// On the calling thread. `a` starts at the block's first row, and panel_at(column, columns) gives the
// weights.
template <class PanelAt>
void multiply_pair_block(const Cpu& cpu, const Product& product, const RowRuns& a, const ProductBlock& block,
                         UnitRoom room, const PanelAt& panel_at) {
  alignas(64) float sums[kUnitStripRows * kUnitStripColumns];
  UnitStrips strips(cpu, &MatrixUnit::multiply_pairs, a, block, product.columns, room);
  const PairRoutines& routines = pair_routines[cpu];
  Term moved[kMaxTerms];
  const int64_t last = block.first_column + block.columns;
  for (int64_t column = block.first_column; column < last; column += kUnitStripColumns) {
    const UnitStrips::Panel b = panel_at(column, std::min(kUnitStripColumns, last - column));
    for (int64_t next = 0; next < block.rows;) {
      for (const UnitStrips::Run& run : strips.sum(next, b, sums)) {
        const int64_t row = block.first_row + run.first_row;
        const Epilogue epilogue = product.epilogue.from(row, column, moved);
        float* const out = product.out + row * product.out_stride + column;
        routines.finish_strip(epilogue, sums + run.line * kUnitStripColumns, run.rows, b.columns, out,
                              product.out_stride);
        epilogue.activate(out, product.out_stride, run.rows, b.columns);
      }
    }
  }
}

void multiply_packed_block(const Cpu& cpu, const Product& product, const RowRuns& a,
                           const ProductBlock& block, UnitRoom room, int64_t block_words) {
  multiply_pair_block(cpu, product, a, block, room, [&](int64_t column, int64_t count) {
    const float* const b = product.b + column / kUnitWords * block_words;
    const int64_t words = ceil_div(count, kUnitWords) * block_words;
    return UnitStrips::Panel{
        b, count, kUnitWords, block_words, {reinterpret_cast<intptr_t>(b + words), 4 * words}};
  });
}

// rows_of(block, group, offsets) gives `a`, and may keep its offsets there.
template <class RowsOf>
void run_packed_pairs(Context& context, const Layer& layer, int64_t rows, const WorkerScratch& scratch,
                      const RowsOf& rows_of) {
  const WeightShape& shape = layer.shape;
  const int64_t columns = shape.out_channels / shape.groups;
  const int64_t block_words = words_in_block(shape);
  const int64_t cost = shape.groups * unit_cost(rows, columns, pair_words(shape));
  const ProductBlocks blocks = unit_blocks(context, rows, columns, cost, shape.groups);
  for_each_item(context, shape.groups * blocks.count(), cost, [&](int64_t item, int worker) {
    const ProductBlock block = blocks[item / shape.groups];
    const int64_t group = item % shape.groups;
    if (block.rows == 0) return;
    Term moved[kMaxTerms];
    const Product product{.columns = columns,
                          .b = layer.packed.as<float>() + group * blocks_in_group(shape) * block_words,
                          .epilogue = layer.epilogue.from(0, group * columns, moved),
                          .out = layer.out.as<float>() + group * columns,
                          .out_stride = shape.out_channels};
    int64_t offsets[kMaxBlockRows];
    const UnitRoom room = {scratch.of(worker),
                           !scratch.needs_filling(worker, group * rows + block.first_row)};
    multiply_packed_block(context.cpu, product, rows_of(block, group, offsets), block, room, block_words);
  });
}

RowRuns rows_of_matrix(const Layer& layer, const ProductBlock& block) {
  const int64_t stride = layer.x.strides[0];
  return {layer.x.as<float>() + block.first_row * stride, true, stride, layer.shape.in_channels};
}

}  // namespace

int64_t unit_pairs_size(const WeightShape& shape) {
  return 2 * shape.groups * blocks_in_group(shape) * words_in_block(shape);
}

void pack_unit_floats(Context& context, const WeightShape& shape, const View& weights, float* packed) {
  pack_for_unit(context, shape, weights, packed);
}

void pack_unit_pairs(Context& context, const WeightShape& shape, const View& weights, float* packed) {
  pack_for_unit(context, shape, weights, reinterpret_cast<uint16_t*>(packed));
}

void run_unit_matrix(Context& context, const Layer& layer) {
  const int64_t rows = layer.x.shape[0];
  const WorkerScratch scratch(context,
                              UnitRoom::floats(rows, layer.shape.out_channels, pair_words(layer.shape)));
  if (context.measuring) return;
  run_packed_pairs(context, layer, rows, scratch,
                   [&](const ProductBlock& block, int64_t /*group*/, int64_t* /*offsets*/) {
                     return rows_of_matrix(layer, block);
                   });
}

// Where windows overlap, the image is rounded once, and then read as bytes.
void run_unit_filters(Context& context, const Layer& layer) {
  if (layer.out.numel() == 0) return;
  const Window& window = layer.shape.window;
  const bool rounds_first = window.size[0] * window.size[1] > window.stride[0] * window.stride[1] &&
                            layer.shape.in_channels >= kUnitWords;
  WeightShape shape = layer.shape;
  View x = layer.x;
  const int64_t byte_shape[] = {x.shape[0], x.shape[1], x.shape[2], 2 * shape.in_channels};
  if (rounds_first) {
    shape.in_channels *= 2;
    x = {nullptr, byte_shape, nullptr, 4, DType::kUInt8};
  }
  ImageTaps taps(shape, x, layer.out);
  const int64_t count = rounds_first ? layer.x.numel() : 0;
  const int64_t rounded_floats = round_up(count, 2 * kUnitWords) / 2 + kUnitWords;
  const WorkerScratch scratch(
      context, UnitRoom::floats(taps.rows, shape.out_channels / shape.groups, pair_words(layer.shape)),
      rounded_floats + taps.scratch_floats_for_tiles());
  if (context.measuring) return;
  constexpr int64_t kRun = 8192;
  for_each_item(context, ceil_div(count, kRun), 4 * count, [&](int64_t run, int) {
    const int64_t first = run * kRun;
    matrix_unit(context.cpu)
        ->gather({layer.x.as<float>() + first, true, 0, std::min(kRun, count - first)}, 0, 1,
                 scratch.shared() + first / 2, 0);
  });
  if (rounds_first) x.data = reinterpret_cast<std::byte*>(scratch.shared());
  const std::byte* const image = taps.stage(context, scratch.shared() + rounded_floats, 0);
  const int64_t group_bytes = shape.in_channels / shape.groups * (rounds_first ? 1 : 4);
  run_packed_pairs(
      context, layer, taps.rows, scratch, [&](const ProductBlock& block, int64_t group, int64_t* offsets) {
        taps.locate(block, offsets);
        return RowRuns{
            image + group * group_bytes, !rounds_first, taps.step() * shape.in_channels,   taps.run, offsets,
            taps.segment_offsets,        taps.segments, rounds_first && taps.suits_tiles()};
      });
}

int64_t unit_steps_spare(int64_t rows, int64_t depth) {
  return UnitRoom::floats(rows, INT64_MAX, ceil_div(depth, 2));
}

void multiply_unit_steps(const Cpu& cpu, Context* threads, const Product& product, float* spare) {
  const RowRuns a = {product.a, true, product.a_stride, product.depth};
  const int64_t words = ceil_div(product.depth, 2);
  const int64_t panels = ceil_div(product.columns, kUnitStripColumns);
  const int64_t tasks =
      threads == nullptr
          ? 1
          : std::min(panels, useful_tasks(*threads, unit_cost(product.rows, product.columns, words)));
  if (tasks > 1) matrix_unit(cpu)->gather(a, 0, product.rows, spare, gathered_stride(words));
  const auto run = [&](int64_t task, int /*worker*/) {
    const int64_t first = panels * task / tasks * kUnitStripColumns;
    const int64_t last = std::min(panels * (task + 1) / tasks * kUnitStripColumns, product.columns);
    multiply_packed_block(cpu, product, a, {0, product.rows, first, last - first}, {spare, tasks > 1},
                          words_in_block({product.depth}));
  };
  tasks > 1 ? threads->run_tasks(tasks, run) : run(0, 0);
}

void run_unit_rows(Context& context, const Layer& layer, PairPanelFunction& make_panel) {
  const Product product = matrix_product(layer);
  const int64_t words = product.depth / 2;
  const int64_t lines = round_up(words, kUnitLines);
  const int64_t panel_floats = lines * kUnitStripColumns + kUnitWords;
  const WorkerScratch scratch(context, panel_floats + UnitRoom::floats(product.rows, product.columns, words));
  if (context.measuring) return;
  const int64_t cost = unit_cost(product.rows, product.columns, words);
  const ProductBlocks blocks = unit_blocks(context, product.rows, product.columns, cost);
  for_each_item(context, blocks.count(), cost, [&](int64_t index, int worker) {
    const ProductBlock block = blocks[index];
    if (block.rows == 0) return;
    float* const panel = scratch.of(worker);
    const UnitRoom room = {panel + panel_floats, !scratch.needs_filling(worker, block.first_row)};
    stored_rows(layer).from(block.first_column).map_pages(block.columns);
    multiply_pair_block(context.cpu, product, rows_of_matrix(layer, block), block, room,
                        [&](int64_t column, int64_t count) {
                          const StoredRows b = stored_rows(layer).from(column);
                          const int64_t width = round_up(count, tile_set[context.cpu].lanes);
                          make_panel(context.cpu, b, count, product.depth, panel);
                          std::fill(panel + words * width, panel + lines * width + kUnitWords, 0.0F);
                          const Product::Ahead next = {reinterpret_cast<intptr_t>(b.data) + count * b.stride,
                                                       count * b.stride};
                          return UnitStrips::Panel{panel, count, width, kUnitWords, next};
                        });
  });
}

}  // namespace taper::kernels

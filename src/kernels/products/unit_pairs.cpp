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
void multiply_pair_block(const Product& product, const RowRuns& a, const ProductBlock& block, UnitRoom room,
                         const PanelAt& panel_at) {
  alignas(64) float sums[kUnitStripRows * kUnitStripColumns];
  UnitStrips strips(&MatrixUnit::pairs, a, block.rows, product.columns, ceil_div(a.segments * a.run, 2),
                    room);
  const PairRoutines& routines = *pair_routines;
  Term moved[kMaxTerms];
  const int64_t last = block.first_column + block.columns;
  for (int64_t column = block.first_column; column < last; column += kUnitStripColumns) {
    const UnitStrips::Panel b = panel_at(column, std::min(kUnitStripColumns, last - column));
    for (int64_t done = 0; done < block.rows; done += kUnitStripRows) {
      const int64_t rows = std::min(kUnitStripRows, block.rows - done);
      const Epilogue epilogue = product.epilogue.from(block.first_row + done, column, moved);
      float* const out = product.out + (block.first_row + done) * product.out_stride + column;
      strips.sum(done, b, sums);
      routines.finish_strip(epilogue, sums, rows, b.columns, out, product.out_stride);
      epilogue.activate(out, product.out_stride, rows, b.columns);
    }
  }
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
    multiply_pair_block(
        product, rows_of(block, group, offsets), block, room, [&](int64_t column, int64_t count) {
          const float* const b = product.b + column / kUnitWords * block_words;
          const int64_t words = ceil_div(count, kUnitWords) * block_words;
          return UnitStrips::Panel{
              b, count, kUnitWords, block_words, {reinterpret_cast<uintptr_t>(b + words), 4 * words}};
        });
  });
}

RowRuns rows_of_matrix(const Layer& layer, const ProductBlock& block) {
  const int64_t stride = layer.x.strides[0];
  return {layer.x.as<float>() + block.first_row * stride, stride, layer.shape.in_channels};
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

void run_unit_filters(Context& context, const Layer& layer) {
  if (layer.out.numel() == 0) return;
  const WeightShape& shape = layer.shape;
  ImageTaps taps(shape, layer.x, layer.out);
  const WorkerScratch scratch(
      context, UnitRoom::floats(taps.rows, shape.out_channels / shape.groups, pair_words(shape)),
      taps.scratch_floats());
  if (context.measuring) return;
  const auto* const image = reinterpret_cast<const float*>(taps.stage(context, scratch.shared(), 0));
  run_packed_pairs(context, layer, taps.rows, scratch,
                   [&](const ProductBlock& block, int64_t group, int64_t* offsets) {
                     taps.locate(block, offsets);
                     return RowRuns{image + group * (shape.in_channels / shape.groups),
                                    0,
                                    taps.run,
                                    offsets,
                                    taps.segment_offsets,
                                    taps.segments};
                   });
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
    multiply_pair_block(product, rows_of_matrix(layer, block), block, room,
                        [&](int64_t column, int64_t count) {
                          const StoredRows b = stored_rows(layer).from(column);
                          const int64_t width = round_up(count, tile_set->lanes);
                          make_panel(b, count, product.depth, panel);
                          std::fill(panel + words * width, panel + lines * width + kUnitWords, 0.0F);
                          const Product::Ahead next = {reinterpret_cast<uintptr_t>(b.data) + count * b.stride,
                                                       count * b.stride};
                          return UnitStrips::Panel{panel, count, width, kUnitWords, next};
                        });
  });
}

}  // namespace taper::kernels

// Products of float32 activations with integer weights.
#include <algorithm>
#include <cstring>

#include "kernels/images/taps.h"
#include "kernels/products/tiles.h"
#include "kernels/quantized/formats.h"
#include "kernels/quantized/integer_product.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

// Both take the block's rows from Product::a on, and `spare` for as many.
struct Method {
  void (*prepare)(const Cpu& cpu, const Product& product, int64_t rows, float* spare);
  void (*multiply)(const Cpu& cpu, const Product& product, const ProductBlock& block, float* spare,
                   UnitRoom room);
  bool has_whole_rows = false;
};

template <const PerLevel<QuantizeRowFunction>& kQuantize>
void prepare_bytes(const Cpu& cpu, const Product& product, int64_t rows, float* spare) {
  const ByteRows a = rows_in(spare, rows, product);
  quantize_rows(kQuantize[cpu], product, rows, a);
  if (&kQuantize == &quantize_whole_row && matrix_of(product).any_minima) sum_rows(a, rows, product.depth);
}

template <const PerLevel<StripFunction>& kSum>
void multiply_quantized(const Cpu& cpu, const Product& product, const ProductBlock& block, float* spare,
                        UnitRoom room) {
  multiply_bytes(cpu, kSum[cpu], product, rows_in(spare, block.rows, product), block, room);
}

void prepare_nothing(const Cpu& /*cpu*/, const Product& /*product*/, int64_t /*rows*/, float* /*spare*/) {}

// Each stretch of a panel's depth is widened, in L1, and then added to those before it.
void multiply_widened(const Cpu& cpu, const Product& whole, const ProductBlock& block, float* /*spare*/,
                      UnitRoom /*room*/) {
  constexpr int64_t kDepth = kIsMicrocontroller ? 8 : 64;
  alignas(64) float widened[kDepth * kStripColumns];
  Term moved[kMaxTerms];
  for (int64_t done = 0; done < block.columns; done += kStripColumns) {
    const int64_t column = block.first_column + done;
    Product part{.rows = block.rows,
                 .columns = std::min(kStripColumns, block.columns - done),
                 .a_stride = whole.a_stride,
                 .b = widened,
                 .b_stride = kStripColumns,
                 .panel_stride = tile_set[cpu].panel_width,
                 .out = whole.out + block.first_row * whole.out_stride + column,
                 .out_stride = whole.out_stride,
                 .backwards = true};  // which prefetches nothing
    for (int64_t k = 0; k < whole.depth; k += kDepth) {
      part.a = whole.a + k;
      part.depth = std::min(kDepth, whole.depth - k);
      part.accumulates = k > 0;
      if (k + kDepth >= whole.depth) part.epilogue = whole.epilogue.from(block.first_row, column, moved);
      for (int64_t at = 0; at < part.columns; at += kBlockColumns)
        widen_block[cpu](matrix_of(whole), (column + at) / kBlockColumns, k, k + part.depth, widened + at);
      multiply(cpu, part);
    }
  }
}

constexpr Method kByRows = {prepare_bytes<quantize_whole_row>, multiply_quantized<sum_whole_rows>, true};
constexpr Method kByGroups = {prepare_bytes<quantize_row_groups>, multiply_quantized<sum_groups>};
constexpr Method kByWidening = {prepare_nothing, multiply_widened};

// For no more than kMaxBlockRows rows.
template <const Method& kMethod>
void multiply_steps(const Cpu& cpu, Context* threads, const Product& product, float* spare) {
  kMethod.prepare(cpu, product, product.rows, spare);
  if (threads == nullptr)
    return kMethod.multiply(cpu, product, {0, product.rows, 0, product.columns}, spare, {});
  const int64_t panels = ceil_div(product.columns, kStripColumns);
  const int64_t cost = integer_cost(product.rows, product.columns, product.depth);
  const int64_t tasks = std::min(panels, useful_tasks(*threads, cost));
  threads->run_tasks(tasks, [&](int64_t task, int) {
    const int64_t first = panels * task / tasks * kStripColumns;
    const int64_t last = std::min(panels * (task + 1) / tasks * kStripColumns, product.columns);
    kMethod.multiply(cpu, product, {0, product.rows, first, last - first}, spare, {});
  });
}

// A worker prepares the rows of its block, unless it has just done so.
void run_matrix(const Method& method, Context& context, const Layer& layer) {
  const Product whole = matrix_product(layer);
  const IntegerWork work(context, whole.rows, whole.columns, whole.depth, method.has_whole_rows);
  const WorkerScratch scratch(
      context, work.room_floats + std::min(whole.rows, kMaxBlockRows) * spare_row_floats(whole.depth));
  if (context.measuring) return;
  for_each_item(context, work.blocks.count(), work.cost, [&](int64_t index, int worker) {
    const ProductBlock block = work.blocks[index];
    if (block.rows == 0) return;
    Product product = whole;
    product.a += block.first_row * whole.a_stride;
    float* const spare = scratch.of(worker) + work.room_floats;
    const bool is_new = scratch.needs_filling(worker, block.first_row);
    if (is_new) method.prepare(context.cpu, product, block.rows, spare);
    method.multiply(context.cpu, product, block, spare, work.room(scratch.of(worker), !is_new));
  });
}

void run_filters(const Method& method, Context& context, const Layer& layer) {
  if (layer.out.numel() == 0) return;
  const WeightShape& shape = layer.shape;
  ImageTaps taps(shape, layer.x, layer.out);
  const int64_t depth = taps.segments * taps.run;
  const bool gathers = !taps.is_pointwise || taps.segments > 1;
  const int64_t columns = shape.out_channels / shape.groups;
  const IntegerWork work(context, taps.rows, columns, depth, method.has_whole_rows, shape.groups);
  const ProductBlocks& blocks = work.blocks;
  const int64_t most_rows = std::min(taps.rows, kMaxBlockRows);
  const int64_t spare_floats = most_rows * spare_row_floats(depth);
  const WorkerScratch scratch(context, work.room_floats + spare_floats + (gathers ? most_rows * depth : 0),
                              taps.scratch_floats());
  if (context.measuring) return;
  const auto* const image = reinterpret_cast<const float*>(taps.stage(context, scratch.shared(), 0));
  for_each_item(context, shape.groups * blocks.count(), work.cost, [&](int64_t item, int worker) {
    const int64_t group = item / blocks.count();
    const ProductBlock block = blocks[item % blocks.count()];
    if (block.rows == 0) return;
    const float* const channels = image + group * (shape.in_channels / shape.groups);
    float* const spare = scratch.of(worker) + work.room_floats;
    float* const windows = spare + spare_floats;
    Term moved[kMaxTerms];
    const Product product{.rows = taps.rows,
                          .columns = columns,
                          .depth = depth,
                          .a = gathers ? windows : channels + block.first_row * shape.in_channels,
                          .a_stride = gathers ? depth : shape.in_channels,
                          .b = layer.packed.as<float>() + group * kIntegerMatrixFloats,
                          .epilogue = layer.epilogue.from(0, group * columns, moved),
                          .out = layer.out.as<float>() + group * columns,
                          .out_stride = shape.out_channels};
    const bool is_new = scratch.needs_filling(worker, group * taps.rows + block.first_row);
    if (is_new) {
      int64_t offsets[kMaxBlockRows];
      if (gathers) taps.locate(block, offsets);
      for (int64_t at = 0; gathers && at < block.rows * taps.segments; ++at) {
        std::memcpy(windows + at * taps.run,
                    channels + offsets[at / taps.segments] + taps.segment_offsets[at % taps.segments],
                    taps.run * sizeof(float));
      }
      method.prepare(context.cpu, product, block.rows, spare);
    }
    method.multiply(context.cpu, product, block, spare, work.room(scratch.of(worker), !is_new));
  });
}

template <const Method& kMethod>
constexpr WeightFormat matrix_format(const char* name) {
  return {name,
          integer_matrix_size,
          nullptr,
          [](Context& context, const Layer& layer) { run_matrix(kMethod, context, layer); },
          multiply_steps<kMethod>,
          [](int64_t rows, int64_t depth) { return rows * spare_row_floats(depth); }};
}

template <const Method& kMethod>
constexpr WeightFormat filter_format(const char* name) {
  return {name, integer_matrix_size, nullptr,
          [](Context& context, const Layer& layer) { run_filters(kMethod, context, layer); }};
}

}  // namespace

constinit const WeightFormat kInt8Matrix = matrix_format<kByRows>("int8_dense");
constinit const WeightFormat kInt8Filters = filter_format<kByRows>("int8_conv");
constinit const WeightFormat kGroupedMatrix = matrix_format<kByGroups>("grouped_int_dense");
constinit const WeightFormat kGroupedFilters = filter_format<kByGroups>("grouped_int_conv");
constinit const WeightFormat kWidenedMatrix = matrix_format<kByWidening>("widened_int_dense");
constinit const WeightFormat kWidenedFilters = filter_format<kByWidening>("widened_int_conv");

}  // namespace taper::kernels

#include "kernels/products/gemm.h"

#include <algorithm>
#include <utility>

#include "kernels/products/panels.h"
#include "kernels/products/product.h"
#include "kernels/products/tiles.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

constexpr int64_t kWidestSlice = 256;

// Every panel reads the rows of x again. Very long ones, as in the gradient of a language model's head, stay
// in cache a stretch at a time.
void run_float_matrix(Context& context, const Layer& layer) {
  if (context.measuring) return;
  constexpr int64_t kStretch = 8 * kDepthBlock;
  Product product = matrix_product(layer);
  const int64_t panel = tile_set[context.cpu].panel_width;
  if (!kIsMicrocontroller && product.depth > 4 * kStretch && (product.columns & (panel - 1)) == 0) {
    int64_t left = std::exchange(product.depth, kStretch);
    product.b_stride = panel;
    product.panel_stride = panel * left;
    product.epilogue = {};
    product.lone_row = false;
    for (; left > kStretch; left -= kStretch, product.a += kStretch, product.b += kStretch * panel) {
      multiply(context, product);
      product.accumulates = true;
    }
    product.depth = left;
    product.epilogue = layer.epilogue;
  }
  multiply(context, product);
}

void multiply_floats(const Cpu& cpu, Context* threads, const Product& product, float* /*spare*/) {
  threads != nullptr ? multiply(*threads, product) : multiply(cpu, product);
}

}  // namespace

int64_t packed_matrix_size(int64_t columns, int64_t depth) { return round_up(columns, kLineFloats) * depth; }

int64_t float_matrix_size(const WeightShape& shape) {
  return packed_matrix_size(shape.out_channels, shape.in_channels);
}

void pack_float_matrix(Context& context, const WeightShape& shape, const View& weights, float* packed) {
  const int64_t columns = shape.out_channels;
  const int64_t depth = shape.in_channels;
  if (depth == 0) return;
  for_each_item(context, ceil_div(columns, kMaxPanelWidth), 16 * columns * depth, [&](int64_t block, int) {
    const int64_t first = block * kMaxPanelWidth;
    pack_panels(context.cpu,
                {weights.as<float>() + first * weights.stride(0), std::min(kMaxPanelWidth, columns - first),
                 depth, weights.stride(0), weights.stride(1)},
                0, depth, packed + first * depth);
  });
}

constinit const WeightFormat kFloatMatrix = {"dense", float_matrix_size, pack_float_matrix, run_float_matrix,
                                             multiply_floats};

void batched_gemm(Context& context, const View& a, const View& b, const View& out) {
  const int64_t rows = out.size(-2);
  const int64_t columns = out.size(-1);
  const int64_t depth = a.size(-1);
  const int64_t elements = out.numel();
  if (elements == 0 || (depth == 0 && context.measuring)) return;
  if (depth == 0) return static_cast<void>(std::fill_n(out.as<float>(), elements, 0.0F));
  const int64_t matrices = elements / (rows * columns);
  const int64_t cost = matrices * product_cost(rows + 16, columns, depth);

  // Packing pays only where many rows use a matrix too large for L1.
  const TileSet& tiles = tile_set[context.cpu];
  const bool is_thin = rows <= 2 * kTallTile;
  const bool b_in_place =
      b.stride(-1) == 1 && columns % tiles.lanes == 0 && (is_thin || depth * b.stride(-2) <= 8192);

  // An item is a block of rows times a slice of b, which its worker packs unless it has just done so. Where
  // that would not stay in cache, the item goes through the depth a stretch at a time. So it does where a few
  // rows wait for b, which is then read nearly in its own order.
  const bool is_streamed =
      is_thin && rows > 1 && b_in_place && depth >= kDepthBlock && columns > kMaxPanelWidth;
  const bool is_deep = is_streamed || (depth > 4 * kDepthBlock && !is_thin);
  const bool a_in_place = (a.stride(-1) == 1 && !is_deep) || depth == 1;
  const int64_t stretch = is_streamed ? 64 : is_deep ? kDepthBlock / 2 : depth;
  const int64_t tasks_each = ceil_div(is_deep ? context.workers() : useful_tasks(context, cost), matrices);
  const int64_t fewest_slices = is_streamed ? 1 : ceil_div(columns, kWidestSlice);
  const int64_t slice = is_deep
                            ? round_up(ceil_div(columns, round_up(fewest_slices, tasks_each)), kLineFloats)
                            : std::min(round_up(ceil_div(columns, tasks_each), kMaxPanelWidth),
                                       (a_in_place ? 1 : 2) * kWidestSlice);  // each slice packs a again
  const int64_t slices = ceil_div(columns, slice);
  const ProductBlocks blocks(rows, 1, ceil_div(tasks_each, slices));

  const int64_t b_floats = b_in_place ? 0 : packed_matrix_size(std::min(slice, columns), stretch);
  const int64_t a_width = round_up(stretch, kLineFloats) | kLineFloats;
  const WorkerScratch scratch(context, b_floats + (a_in_place ? 0 : std::min(rows, kMaxBlockRows) * a_width));
  if (context.measuring) return;

  for_each_item(context, matrices * slices * blocks.count(), cost, [&](int64_t item, int worker) {
    const int64_t matrix_slice = item / blocks.count();
    const int64_t matrix = matrix_slice / slices;
    const int64_t first_column = matrix_slice % slices * slice;
    const ProductBlock block =
        blocks.count() == 1 ? ProductBlock{0, rows, 0, 0} : blocks[item % blocks.count()];
    float* const packed = scratch.of(worker);
    for (int64_t k = 0; k < depth; k += stretch) {
      Product product{
          .rows = block.rows,
          .columns = std::min(slice, columns - first_column),
          .depth = std::min(stretch, depth - k),
          .a = a.as<float>() + matrix_offset(a, matrix) + block.first_row * a.stride(-2) + k * a.stride(-1),
          .a_stride = a.stride(-2),
          .b = b.as<float>() + matrix_offset(b, matrix) + first_column * b.stride(-1) + k * b.stride(-2),
          .out = out.as<float>() + (matrix * rows + block.first_row) * columns + first_column,
          .out_stride = columns,
          .accumulates = k > 0,
          .b_goes_on = is_streamed};
      if (b_in_place) {
        product.b_stride = b.stride(-2);
        product.panel_stride = tiles.panel_width;
      } else {
        if (is_deep || scratch.needs_filling(worker, matrix_slice)) {
          pack_panels(context.cpu, {product.b, product.columns, product.depth, b.stride(-1), b.stride(-2)}, 0,
                      product.depth, packed);
        }
        product.b = packed;
      }
      if (!a_in_place) {
        pack_panel(context.cpu, {product.a, product.depth, block.rows, a.stride(-1), a.stride(-2)}, a_width,
                   packed + b_floats);
        product.a = packed + b_floats;
        product.a_stride = a_width;
      }
      multiply(context.cpu, product);
    }
  });
}

}  // namespace taper::kernels

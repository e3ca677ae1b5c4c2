#include "kernels/products/half_gemm.h"

#include <algorithm>

#include "kernels/elementwise/float_loops.h"
#include "kernels/products/gemm.h"
#include "kernels/products/tiles.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

// So many rows of a widened panel stay in L1 beside the rows of x.
constexpr int64_t kWidenedDepth = 96;

LoopFunction& widening_of(const View& halves) {
  return halves.dtype == DType::kFloat16 ? *from_float16_loop : *from_bfloat16_loop;
}

// `product` has one panel's columns. Each block of its depth is widened and then added to those before it.
void multiply_half_panel(Product product, const View& packed, const uint16_t* panel, float* widened) {
  const Epilogue epilogue = product.epilogue;
  const int64_t width = round_up(product.columns, tile_set->lanes);
  const int64_t depth = product.depth;
  product.b = widened;
  product.backwards = true;  // which prefetches nothing
  product.lone_row = false;
  int64_t done = 0;
  do {
    product.depth = std::min(kWidenedDepth, depth - done);
    widening_of(packed)(widened, panel + done * width, nullptr, nullptr, product.depth * width);
    done += product.depth;
    product.epilogue = done == depth ? epilogue : Epilogue();
    multiply(product);
    product.a += product.depth;
    product.accumulates = true;
  } while (done < depth);
}

void run_half_matrix(Context& context, const Layer& layer) {
  const Product whole = matrix_product(layer);
  const int64_t cost = product_cost(whole.rows, whole.columns, whole.depth);
  const ProductBlocks blocks(whole.rows, whole.columns, useful_tasks(context, cost));
  const WorkerScratch scratch(context, kWidenedDepth * kMaxPanelWidth);
  if (context.measuring) return;
  const int64_t panel_width = tile_set->panel_width;
  for_each_item(context, blocks.count(), cost, [&](int64_t index, int worker) {
    const ProductBlock block = blocks[index];
    const int64_t end = block.first_column + block.columns;
    for (int64_t column = block.first_column; column < end; column += panel_width) {
      Term moved[kMaxTerms];
      Product panel = whole;
      panel.rows = block.rows;
      panel.columns = std::min(panel_width, end - column);
      panel.a += block.first_row * whole.a_stride;
      panel.epilogue = whole.epilogue.from(block.first_row, column, moved);
      panel.out += block.first_row * whole.out_stride + column;
      multiply_half_panel(panel, layer.packed, layer.packed.as<uint16_t>() + column * whole.depth,
                          scratch.of(worker));
    }
  });
}

}  // namespace

constinit const WeightFormat kHalfMatrix = {"half_dense", float_matrix_size, pack_float_matrix,
                                            run_half_matrix};

void widen_halves(Context& context, const View& halves, float* out) {
  constexpr int64_t kRun = 16384;
  const int64_t count = halves.numel();
  for_each_item(context, ceil_div(count, kRun), 8 * count, [&](int64_t run, int) {
    const int64_t first = run * kRun;
    widening_of(halves)(out + first, halves.as<uint16_t>() + first, nullptr, nullptr,
                        std::min(kRun, count - first));
  });
}

}  // namespace taper::kernels

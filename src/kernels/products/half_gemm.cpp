#include "kernels/products/half_gemm.h"

#include <algorithm>

#include "kernels/elementwise/float_loops.h"
#include "kernels/products/product.h"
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
  product.epilogue = {epilogue.bias, epilogue.residual};
  int64_t done = 0;
  do {
    product.depth = std::min(kWidenedDepth, depth - done);
    widening_of(packed)(widened, panel + done * width, nullptr, nullptr, product.depth * width);
    done += product.depth;
    if (done == depth)
      product.epilogue = {product.epilogue.bias, product.epilogue.residual, epilogue.min, epilogue.max,
                          epilogue.hardswish};
    multiply(product);
    product.a += product.depth;
    product.epilogue = {nullptr, product.out};
  } while (done < depth);
}

}  // namespace

void half_gemm(Context& context, const View& x, const View& packed, const Epilogue& epilogue,
               const View& out) {
  const int64_t columns = out.shape[1];
  const int64_t depth = x.shape[1];
  const int64_t cost = product_cost(x.shape[0], columns, depth);
  const ProductBlocks blocks(x.shape[0], columns, useful_tasks(context, cost));
  const WorkerScratch scratch(context, kWidenedDepth * kMaxPanelWidth);
  const int64_t panel_width = tile_set->panel_width;
  for_each_item(context, blocks.count(), cost, [&](int64_t index, int worker) {
    const ProductBlock block = blocks[index];
    const int64_t end = block.first_column + block.columns;
    for (int64_t column = block.first_column; column < end; column += panel_width) {
      const int64_t offset = block.first_row * columns + column;
      Product product{.rows = block.rows,
                      .columns = std::min(panel_width, end - column),
                      .depth = depth,
                      .a = x.as<float>() + block.first_row * x.strides[0],
                      .a_stride = x.strides[0],
                      .epilogue = epilogue,
                      .residual_stride = columns,
                      .out = out.as<float>() + offset,
                      .out_stride = columns};
      if (epilogue.bias != nullptr) product.epilogue.bias += column;
      if (epilogue.residual != nullptr) product.epilogue.residual += offset;
      multiply_half_panel(product, packed, packed.as<uint16_t>() + column * depth, scratch.of(worker));
    }
  });
}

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

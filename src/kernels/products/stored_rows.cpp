#include "kernels/products/stored_rows.h"

#include <algorithm>

#include "core/dtype.h"
#include "kernels/products/half_gemm.h"
#include "kernels/products/half_tiles.h"
#include "kernels/products/matrix_unit.h"
#include "kernels/products/unit_pairs.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

// With 16 columns, a panel leaves room in L1 for the rows that meet it.
constexpr int64_t kPanelDepth = 384;

// The activation is quickest on long rows, as long as those are still in the cache.
constexpr int64_t kActivatedColumns = 256;

void multiply_panel(const Cpu& cpu, const RowRoutines& routines, Product part, const StoredRows& b,
                    const Epilogue& epilogue) {
  const int64_t depth = part.depth;
  const int64_t step = round_up(ceil_div(depth, ceil_div(depth, kPanelDepth)), kStoredGroup);
  const int64_t next_bytes = tile_set[cpu].panel_width * b.stride;
  const float* const a = part.a;
  part.b = part.spare;
  part.epilogue = {};
  for (int64_t k = 0; k < depth; k += step) {
    part.a = a + k;
    part.depth = std::min(step, depth - k);
    part.accumulates = k > 0;
    if (k + step >= depth) part.epilogue = {epilogue.terms, epilogue.min, epilogue.max};
    part.ahead = {reinterpret_cast<intptr_t>(b.data) + next_bytes + next_bytes * k / depth,
                  next_bytes * part.depth / depth};
    routines.widen(b, part.columns, k, part.depth, part.spare);
    multiply(cpu, part);
  }
}

void run_rows(const RowRoutines& routines, Context& context, const Layer& layer) {
  auto* const spares = context.scratch<float>(stored_panel_floats(context.cpu) * context.workers());
  if (!context.measuring)
    multiply_stored(context, routines, matrix_product(layer), stored_rows(layer), spares);
}

void run_half_rows(Context& context, const Layer& layer) {
  run_rows(rows_of_floats(context.cpu, layer.packed.dtype), context, layer);
}

// Neighbours in a row are pairs already, so a panel only moves words.
void move_pairs(const Cpu& cpu, const StoredRows& b, int64_t columns, int64_t depth, float* panel) {
  float32_rows[cpu].widen(b, columns, 0, depth / 2, panel);
}

void run_bfloat16_rows(Context& context, const Layer& layer) {
  Product product = matrix_product(layer);
  if (matrix_unit(context.cpu) != nullptr && product.rows > bfloat16_rows[context.cpu].few_rows)
    return run_unit_rows(context, layer, move_pairs);
  if (pair_tiles(context.cpu) == nullptr || product.rows <= bfloat16_rows[context.cpu].few_rows)
    return run_rows(bfloat16_rows[context.cpu], context, layer);
  const int64_t panels = stored_panel_floats(context.cpu) * context.workers();
  auto* const spares = context.scratch<float>(panels + product.rows * product.depth / 2);
  if (context.measuring) return;
  pair_operand(context, product, spares + panels);
  multiply_stored(context, {0, nullptr, float32_rows[context.cpu].widen}, product, stored_rows(layer),
                  spares);
}

}  // namespace

void StoredRows::map_pages(int64_t rows) const {
  // The system maps a file's pages in longer runs than this.
  constexpr int64_t kRunBytes = 1 << 15;
  for (int64_t row = 0; row < rows; row += ceil_div(kRunBytes, std::max<int64_t>(stride, 1)))
    static_cast<void>(*static_cast<const volatile std::byte*>(from(row).data));
}

StoredRows stored_rows(const Layer& layer) {
  return {layer.packed.data, layer.packed.size(1) * static_cast<int64_t>(element_size(layer.packed.dtype)),
          layer.plain.as<uint16_t>(), layer.plain.rank > 0 ? layer.plain.stride(0) : 0};
}

const RowRoutines& rows_of_floats(const Cpu& cpu, DType dtype) {
  return dtype == DType::kFloat32   ? float32_rows[cpu]
         : dtype == DType::kFloat16 ? float16_rows[cpu]
                                    : bfloat16_rows[cpu];
}

int64_t stored_panel_floats(const Cpu& cpu) { return kPanelDepth * tile_set[cpu].panel_width; }

void multiply_stored(const Cpu& cpu, const RowRoutines& routines, const Product& product, const StoredRows& b,
                     const ProductBlock& block) {
  if (block.rows == 0) return;
  const bool takes_dots = product.rows <= routines.few_rows;
  const int64_t width = takes_dots ? block.columns : tile_set[cpu].panel_width;
  float* const out = product.out + block.first_row * product.out_stride + block.first_column;
  Product part = product;
  part.rows = block.rows;
  part.a += block.first_row * product.a_stride;
  part.lone_row = false;
  Term moved[kMaxTerms];
  if (!takes_dots) b.from(block.first_column).map_pages(block.columns);
  for (int64_t done = 0, activated = 0; done < block.columns;) {
    const int64_t column = block.first_column + done;
    const Epilogue epilogue = product.epilogue.from(block.first_row, column, moved);
    part.columns = std::min(width, block.columns - done);
    part.out = out + done;
    if (takes_dots) {
      routines.dots(cpu, part, b.from(column));
      if (!epilogue.terms.empty() || epilogue.min != -INFINITY || epilogue.max != INFINITY)
        finish_rows[cpu](epilogue, part.out, part.out_stride, part.rows, part.columns, part.out,
                         part.out_stride);
    } else {
      multiply_panel(cpu, routines, part, b.from(column), epilogue);
    }
    done += part.columns;
    if (done - activated < kActivatedColumns && done < block.columns) continue;
    epilogue.activate(out + activated, product.out_stride, block.rows, done - activated);
    activated = done;
  }
}

void multiply_stored(Context& context, const RowRoutines& routines, const Product& product,
                     const StoredRows& b, float* spares) {
  const int64_t cost = product_cost(product.rows, product.columns, product.depth);
  // A thread that streams its rows from memory gains nothing from smaller tasks, each of which starts cold.
  const int64_t most = product.rows <= routines.few_rows && product.columns < 32 * kActivatedColumns
                           ? context.workers()
                           : INT64_MAX;
  const ProductBlocks blocks(product.rows, product.columns, std::min(useful_tasks(context, cost), most));
  for_each_item(context, blocks.count(), cost, [&](int64_t index, int worker) {
    Product own = product;
    if (spares != nullptr) own.spare = spares + worker * stored_panel_floats(context.cpu);
    multiply_stored(context.cpu, routines, own, b, blocks[index]);
  });
}

constinit const WeightFormat kHalfRows = {"half_rows", nullptr, nullptr, run_half_rows};
constinit const WeightFormat kBFloat16Rows = {"bfloat16_rows", nullptr, nullptr, run_bfloat16_rows};
constinit const WeightFormat kInt8Groups = {
    "int8_rows", nullptr, nullptr,
    [](Context& context, const Layer& layer) { run_rows(int8_rows[context.cpu], context, layer); }};

}  // namespace taper::kernels

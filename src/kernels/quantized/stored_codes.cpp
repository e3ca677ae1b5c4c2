// Products of float32 activations with codes that are used where they lie.
#include <algorithm>
#include <new>

#include "kernels/quantized/integer_product.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

constexpr IntegerCoding kStoredInt4 = {.bits = 4, .group = kStoredGroup, .short_scales = true};

void take_int4_dots(Context& context, Product product, const StoredRows& b) {
  const IntegerMatrix matrix(kStoredInt4, product.depth);
  const int64_t each = arranged_floats(matrix.groups);
  auto* const arranged = context.scratch<float>(product.rows * (each + spare_row_floats(product.depth)));
  if (context.measuring) return;
  float* const spare = arranged + product.rows * each;
  product.b = reinterpret_cast<const float*>(&matrix);
  const ByteRows a = rows_in(spare, product.rows, product);
  quantize_rows(quantize_row_groups[context.cpu], product, product.rows, a);
  for (int64_t row = 0; row < product.rows; ++row)
    arrange_for_int4[context.cpu](a.row(row), a.codings + row * a.coding_stride, matrix.groups,
                                  arranged + row * each);
  product.a = arranged;
  product.a_stride = each;
  multiply_stored(context, int4_rows[context.cpu], product, b, nullptr);
}

// Many rows share a strip of the codes that is packed for them, in the cache.
void run_int4_rows(Context& context, const Layer& layer) {
  const Product whole = matrix_product(layer);
  const StoredRows b = stored_rows(layer);
  if (whole.rows <= int4_rows[context.cpu].few_rows && whole.depth >= kFewestInt4Groups * kStoredGroup)
    return take_int4_dots(context, whole, b);
  const int64_t strip_floats = packed_integers_size(kStoredInt4, 1, kStripColumns, whole.depth);
  const IntegerWork work(context, whole.rows, whole.columns, whole.depth);
  const WorkerScratch scratch(
      context, strip_floats + std::min(whole.rows, kMaxBlockRows) * spare_row_floats(whole.depth));
  if (context.measuring) return;
  for_each_item(context, work.blocks.count(), work.cost, [&](int64_t index, int worker) {
    const ProductBlock block = work.blocks[index];
    if (block.rows == 0) return;
    IntegerMatrix& strip = *new (scratch.of(worker)) IntegerMatrix(kStoredInt4, whole.depth);
    strip.data = sizeof(IntegerMatrix);
    float* const spare = scratch.of(worker) + strip_floats;
    Product part = whole;
    part.a += block.first_row * whole.a_stride;
    part.b = scratch.of(worker);
    const ByteRows a = rows_in(spare, block.rows, part);
    if (scratch.needs_filling(worker, block.first_row))
      quantize_rows(quantize_row_groups[context.cpu], part, block.rows, a);
    b.from(block.first_column).map_pages(block.columns);
    Term moved[kMaxTerms];
    for (int64_t done = 0; done < block.columns; done += kStripColumns) {
      const int64_t column = block.first_column + done;
      part.columns = std::min(kStripColumns, block.columns - done);
      for (int64_t at = 0; at < part.columns; at += kBlockColumns) {
        pack_int4_block[context.cpu](b.from(column + at), part.columns - at, strip,
                                     const_cast<std::byte*>(strip.block(at / kBlockColumns)));
      }
      part.epilogue = whole.epilogue.from(0, column, moved);
      part.out = whole.out + column;
      multiply_bytes(context.cpu, sum_groups[context.cpu], part, a,
                     {block.first_row, block.rows, 0, part.columns});
    }
  });
}

void run_int8_rows_in_shorts(Context& context, const Layer& layer) {
  const Product whole = matrix_product(layer);
  if (whole.rows <= int8_rows[context.cpu].few_rows) return kInt8Groups.run(context, layer);
  const int64_t each = whole.depth / 2 + 1;
  const IntegerWork work(context, whole.rows, whole.columns, whole.depth);
  const WorkerScratch scratch(context, std::min(whole.rows, kMaxBlockRows) * each);
  if (context.measuring) return;
  for_each_item(context, work.blocks.count(), work.cost, [&](int64_t index, int worker) {
    const ProductBlock block = work.blocks[index];
    if (block.rows == 0) return;
    const bool is_new = scratch.needs_filling(worker, block.first_row);
    for (int64_t row = 0; is_new && row < block.rows; ++row) {
      round_to_shorts[context.cpu](whole.a + (block.first_row + row) * whole.a_stride, whole.depth,
                                   scratch.of(worker) + row * each);
    }
    Term moved[kMaxTerms];
    const Product part{.rows = block.rows,
                       .columns = block.columns,
                       .depth = whole.depth,
                       .a = scratch.of(worker),
                       .a_stride = each,
                       .epilogue = whole.epilogue.from(block.first_row, block.first_column, moved),
                       .out = whole.out + block.first_row * whole.out_stride + block.first_column,
                       .out_stride = whole.out_stride};
    const StoredRows b = stored_rows(layer).from(block.first_column);
    b.map_pages(block.columns);
    multiply_shorts[context.cpu](part, b);
    part.epilogue.activate(part.out, part.out_stride, part.rows, part.columns);
  });
}

}  // namespace

constinit const WeightFormat kInt8GroupsInShorts = {"int8_rows_in_int16", nullptr, nullptr,
                                                    run_int8_rows_in_shorts};
constinit const WeightFormat kInt4Groups = {"int4_rows", nullptr, nullptr, run_int4_rows};

}  // namespace taper::kernels

// Products of activations that are bytes already with integer weights.
#include <algorithm>

#include "kernels/images/taps.h"
#include "kernels/quantized/formats.h"
#include "kernels/quantized/integer_product.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

RowCoding coding_of(const Layer& layer, int64_t row) {
  const View& all = layer.plain;
  const float* const own = all.as<float>() + (all.shape[0] == 1 ? 0 : row * all.strides[0]);
  return {own[0], static_cast<int32_t>(own[all.strides[1]]), 0};
}

// `taps` is over layer.x, as images.
void multiply_images(Context& context, const Layer& layer, ImageTaps taps) {
  const WeightShape& shape = layer.shape;
  const int64_t columns = shape.out_channels / shape.groups;
  const IntegerWork work(context, taps.rows, columns, taps.segments * round_up(taps.run, 4), true,
                         shape.groups);
  const WorkerScratch scratch(context, work.room_floats, taps.scratch_floats_for_tiles());
  if (context.measuring) return;
  const std::byte* const image = taps.stage(context, scratch.shared(), coding_of(layer, 0).zero);
  const auto element = static_cast<int64_t>(element_size(layer.out.dtype));
  for_each_item(context, work.blocks.count() * shape.groups, work.cost, [&](int64_t item, int worker) {
    const ProductBlock block = work.blocks[item / shape.groups];
    if (block.rows == 0) return;
    const int64_t group = item % shape.groups;
    Term moved[kMaxTerms];
    const Product product{.columns = columns,
                          .b = layer.packed.as<float>() + group * kIntegerMatrixFloats,
                          .epilogue = layer.epilogue.from(0, group * columns, moved),
                          .out = reinterpret_cast<float*>(layer.out.data + group * columns * element),
                          .out_stride = shape.out_channels};
    int64_t offsets[kMaxBlockRows];
    RowCoding codings[kMaxBlockRows];
    const bool needs_sums = matrix_of(product).any_minima;
    ByteRows a{.data = reinterpret_cast<const uint8_t*>(image) + group * (shape.in_channels / shape.groups),
               .stride = taps.step() * shape.in_channels,
               .codings = codings,
               .coding_stride = needs_sums || layer.plain.shape[0] > 1 ? 1 : 0,
               .offsets = taps.is_pointwise ? nullptr : offsets,
               .segment_offsets = taps.segment_offsets,
               .segments = taps.segments,
               .suits_tiles = taps.suits_tiles()};
    if (taps.is_pointwise) a.data += block.first_row * a.stride;
    if (!taps.is_pointwise) taps.locate(block, offsets);
    for (int64_t row = 0; row < (a.coding_stride == 0 ? 1 : block.rows); ++row)
      codings[row] = coding_of(layer, block.first_row + row);
    if (needs_sums) sum_rows(a, block.rows, taps.run);
    ByteEnds bytes = layer.bytes != nullptr ? *layer.bytes : ByteEnds();
    if (bytes.addend != nullptr) bytes.addend += group * columns;
    const bool is_filled = !scratch.needs_filling(worker, group * taps.rows + block.first_row);
    multiply_bytes(context.cpu, sum_whole_rows[context.cpu], product, a, block,
                   work.room(scratch.of(worker), is_filled), layer.out.dtype, bytes);
  });
}

// Tiles read whole quads, so a run that ends inside one needs the room that a staged image has after it.
void run_byte_filters(Context& context, const Layer& layer) {
  if (layer.out.numel() == 0) return;
  multiply_images(context, layer, {layer.shape, layer.x, layer.out, byte_run(layer.shape) % 4 != 0});
}

// As one image of one line.
void run_byte_matrix(Context& context, const Layer& layer) {
  const int64_t x_shape[] = {1, 1, layer.x.shape[0], layer.x.shape[1]};
  const int64_t out_shape[] = {1, 1, layer.out.shape[0], layer.out.shape[1]};
  Layer images = layer;
  images.x = {layer.x.data, x_shape, nullptr, 4, layer.x.dtype};
  images.out = {layer.out.data, out_shape, nullptr, 4, layer.out.dtype};
  run_byte_filters(context, images);
}

void code_groups(const Layer& layer, const IntegerMatrix& matrix, const ProductBlock& block,
                 const ByteRows& a) {
  const int32_t lowered = matrix.is_narrow ? 128 : 0;
  for (int64_t row = 0; row < block.rows; ++row) {
    const uint8_t* from = layer.x.as<uint8_t>() + (block.first_row + row) * layer.shape.in_channels;
    auto* to = const_cast<uint8_t*>(a.row(row));
    const RowCoding whole = coding_of(layer, block.first_row + row);
    for (RowCoding& coding : std::span(a.codings + row * a.coding_stride, matrix.groups)) {
      coding = {whole.scale, whole.zero - lowered, 0};
      for (int64_t k = 0; k < matrix.group; ++k, ++from) {
        *to++ = static_cast<uint8_t>(*from - lowered);
        coding.sum += *from - (matrix.is_narrow ? lowered : whole.zero);
      }
    }
  }
}

void run_byte_groups(Context& context, const Layer& layer) {
  const Product product = matrix_product(layer);
  const IntegerWork work(context, product.rows, product.columns, product.depth);
  const WorkerScratch scratch(context,
                              std::min(product.rows, kMaxBlockRows) * spare_row_floats(product.depth));
  if (context.measuring) return;
  for_each_item(context, work.blocks.count(), work.cost, [&](int64_t index, int worker) {
    const ProductBlock block = work.blocks[index];
    if (block.rows == 0) return;
    const ByteRows a = rows_in(scratch.of(worker), block.rows, product);
    if (scratch.needs_filling(worker, block.first_row)) code_groups(layer, matrix_of(product), block, a);
    multiply_bytes(context.cpu, sum_groups[context.cpu], product, a, block, {}, layer.out.dtype,
                   layer.bytes != nullptr ? *layer.bytes : ByteEnds());
  });
}

}  // namespace

int64_t byte_run(const WeightShape& shape) {
  return adjacent_taps(shape) * (shape.in_channels / shape.groups);
}

constinit const WeightFormat kMatrixOnBytes = {"byte_dense", integer_matrix_size, nullptr, run_byte_matrix};
constinit const WeightFormat kFiltersOnBytes = {"byte_conv", integer_matrix_size, nullptr, run_byte_filters};
constinit const WeightFormat kGroupsOnBytes = {"grouped_byte_dense", integer_matrix_size, nullptr,
                                               run_byte_groups};

}  // namespace taper::kernels

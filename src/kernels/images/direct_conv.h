// What the formats of direct convolution share.
#pragma once

#include "kernels/images/taps.h"
#include "kernels/tasks.h"

namespace taper::kernels {

int64_t packed_group_size(const WeightShape& shape);
int64_t direct_packed_size(const WeightShape& shape);
void pack_direct(Context& context, const WeightShape& shape, const View& weights, float* packed);

void activate_layer(Context& context, const Layer& layer);

// `scratch` is for the taps. adapt(Product&, worker) may change each product from one of float32.
template <class Adapt>
void multiply_taps(Context& context, const Layer& layer, ImageTaps& taps, float* scratch,
                   const Adapt& adapt) {
  const WeightShape& shape = layer.shape;
  const auto* const image = reinterpret_cast<const float*>(taps.stage(context, scratch, 0));
  const int64_t columns = shape.out_channels / shape.groups;
  const int64_t group_channels = shape.in_channels / shape.groups;
  const int64_t group_size = packed_group_size(shape);
  const int64_t cost = shape.groups * product_cost(taps.rows, columns, taps.segments * taps.run);
  const ProductBlocks blocks(taps.rows, columns, ceil_div(useful_tasks(context, cost), shape.groups));
  // An activation is slow on the few columns of a narrow group, so it waits for all of them.
  const bool activates_last = shape.groups > 1 && columns % kLoopGranule != 0;
  for_each_item(context, blocks.count() * shape.groups, cost, [&](int64_t item, int worker) {
    const ProductBlock block = blocks[item / shape.groups];
    const int64_t group = item % shape.groups;
    int64_t row_offsets[kMaxBlockRows];
    if (!taps.is_pointwise) taps.locate(block, row_offsets);
    Term moved[kMaxTerms];
    Product product{.rows = taps.rows,
                    .columns = columns,
                    .depth = taps.run,
                    .a = image + group * group_channels,
                    .a_stride = taps.is_pointwise ? shape.in_channels : 0,
                    .row_offsets = taps.is_pointwise ? nullptr : row_offsets,
                    .segment_offsets = taps.segment_offsets,
                    .segments = taps.segments,
                    .b = layer.packed.as<float>() + group * group_size,
                    .epilogue = layer.epilogue.from(0, group * columns, moved),
                    .out = layer.out.as<float>() + group * columns,
                    .out_stride = shape.out_channels};
    if (activates_last) product.epilogue.activation = nullptr;
    adapt(product, worker);
    multiply(context.cpu, product, block);
  });
  if (activates_last) activate_layer(context, layer);
}

}  // namespace taper::kernels

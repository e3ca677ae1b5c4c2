// Products of float32 activations with int8 weights.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/products/int8_tiles.h"
#include "kernels/products/weight_format.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

void pack_int8_column(const float* from, int64_t stride, int64_t depth, int64_t column, std::byte* block) {
  float largest = 0;
  for (int64_t k = 0; k < depth; ++k) {
    const float magnitude = std::abs(from[k * stride]);
    if (magnitude > largest || std::isnan(magnitude)) largest = magnitude;
  }
  const Int8Scale scale = int8_scale(largest);
  auto* const weights = reinterpret_cast<int8_t*>(block + sizeof(Int8BlockHeader)) + column * 4;
  int32_t sum = 0;
  for (int64_t k = 0; k < depth && scale.inverse != 0; ++k) {
    const auto whole = static_cast<int32_t>(std::lrint(from[k * stride] * scale.inverse));
    weights[k / 4 * kInt8BlockColumns * 4 + k % 4] = static_cast<int8_t>(whole);
    sum += whole;
  }
  auto& header = *reinterpret_cast<Int8BlockHeader*>(block);
  header.scales[column] = scale.step;
  header.offsets[column] = -128 * sum;
}

int64_t packed_int8_size(const WeightShape& shape) {
  return ceil_div(shape.out_channels, kInt8BlockColumns) * int8_block_bytes(shape.in_channels) / 4;
}

void pack_int8_matrix(Context& context, const WeightShape& /*shape*/, const View& weights, float* packed) {
  const int64_t columns = weights.size(0);
  const int64_t depth = weights.size(1);
  for_each_item(context, ceil_div(columns, kInt8BlockColumns), 64 * columns * depth, [&](int64_t index, int) {
    std::byte* const block = reinterpret_cast<std::byte*>(packed) + index * int8_block_bytes(depth);
    std::memset(block, 0, int8_block_bytes(depth));
    const int64_t first = index * kInt8BlockColumns;
    for (int64_t column = first; column < std::min(first + kInt8BlockColumns, columns); ++column)
      pack_int8_column(weights.as<float>() + column * weights.stride(0), weights.stride(1), depth,
                       column - first, block);
  });
}

void multiply_quantized(const Product& product, const Int8Rows& a, const ProductBlock& block) {
  (*multiply_int8_block)(product, a, block);
  product.epilogue.activate(product.out + block.first_row * product.out_stride + block.first_column,
                            product.out_stride, block.rows, block.columns);
}

// For one segment of positive depth.
void multiply_int8(Context* threads, const Product& product, float* spare) {
  const Int8Rows a{reinterpret_cast<int8_t*>(spare), int8_row_bytes(product.depth),
                   uses_any(cpu::kAvxVnni | cpu::kAvx512Vnni)};
  const int64_t cost = product_cost(product.rows, product.columns, product.depth) / 3;
  const int64_t tasks = threads != nullptr ? useful_tasks(*threads, cost) : 1;
  const ProductBlocks blocks(product.rows, product.columns, tasks);
  if (tasks == 1) {
    for (int64_t index = 0; index < blocks.count(); ++index) {
      const ProductBlock block = blocks[index];
      (*quantize_rows)(product, block.first_row, block.rows, a);
      multiply_quantized(product, a, block);
    }
    return;
  }
  for_each_item(*threads, product.rows, 8 * product.rows * product.depth,
                [&](int64_t row, int) { (*quantize_rows)(product, row, 1, a); });
  for_each_item(*threads, blocks.count(), cost,
                [&](int64_t index, int) { multiply_quantized(product, a, blocks[index]); });
}

void run_int8_matrix(Context& context, const Layer& layer) {
  const Product product = matrix_product(layer);
  auto* const spare = context.scratch<float>(product.rows * int8_row_bytes(product.depth) / 4);
  if (!context.measuring) multiply_int8(&context, product, spare);
}

}  // namespace

constinit const WeightFormat kInt8Matrix = {"int8_dense",    packed_int8_size, pack_int8_matrix,
                                            run_int8_matrix, multiply_int8,    true};

}  // namespace taper::kernels

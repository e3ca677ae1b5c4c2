// Products and direct convolutions whose weights stay in float16 or bfloat16.
#include "kernels/products/half_gemm.h"

#include <algorithm>

#include "core/half.h"
#include "kernels/images/direct_conv.h"
#include "kernels/products/gemm.h"
#include "kernels/products/half_tiles.h"
#include "kernels/products/matrix_unit.h"
#include "kernels/products/unit_pairs.h"

namespace taper::kernels {
namespace {

int64_t widened_floats(const Cpu& cpu, int64_t depth) {
  return round_up(std::min(depth, kDepthBlock) * tile_set[cpu].panel_width, kLineFloats);
}

void run_half_matrix(Context& context, const Layer& layer) {
  const int64_t each = widened_floats(context.cpu, layer.shape.in_channels);
  auto* const spares = context.scratch<float>(each * context.workers());
  if (context.measuring) return;
  Product whole = matrix_product(layer);
  whole.tiles = tiles_that_widen(context.cpu, layer.packed.dtype);
  const int64_t cost = product_cost(whole.rows, whole.columns, whole.depth);
  const ProductBlocks blocks(whole.rows, whole.columns, useful_tasks(context, cost));
  for_each_item(context, blocks.count(), cost, [&](int64_t index, int worker) {
    Product own = whole;
    own.spare = spares + worker * each;
    multiply(context.cpu, own, blocks[index]);
  });
}

void run_half_filters(Context& context, const Layer& layer) {
  if (layer.out.numel() == 0) return;
  ImageTaps taps(layer.shape, layer.x, layer.out);
  const int64_t each = widened_floats(context.cpu, taps.segments * taps.run);
  auto* const spares = context.scratch<float>(each * context.workers() + taps.scratch_floats());
  if (context.measuring) return;
  const float* const packed = layer.packed.as<float>();
  multiply_taps(context, layer, taps, spares + each * context.workers(), [&](Product& product, int worker) {
    product.b = packed + (product.b - packed) / 2;
    product.tiles = tiles_that_widen(context.cpu, layer.packed.dtype);
    product.spare = spares + worker * each;
  });
}

int64_t paired_matrix_size(const WeightShape& shape) {
  return packed_matrix_size(shape.out_channels, round_up(shape.in_channels, 2));
}

void put(float weight, float& to) { to = weight; }
void put(float weight, uint16_t& to) { to = to_bfloat16(weight); }

// Panels as for float32, but each element is two weights. As floats, they become a pair once they are
// rounded.
template <class T>
void pack_pairs(Context& context, const WeightShape& shape, const View& weights, float* packed) {
  const bool is_matrix = weights.rank == 2;
  const int64_t columns = shape.out_channels / shape.groups;
  const int64_t channels = weights.shape[1];
  const int64_t taps = is_matrix ? 1 : weights.shape[2] * weights.shape[3];
  const int64_t depth = taps * round_up(channels, 2);
  const int64_t panel_width = tile_set[context.cpu].panel_width;
  const int64_t panels = ceil_div(columns, panel_width);
  for_each_item(context, shape.groups * panels, 32 * weights.numel(), [&](int64_t item, int) {
    const int64_t group = item / panels;
    const int64_t first = item % panels * panel_width;
    const int64_t count = std::min(panel_width, columns - first);
    const int64_t width = round_up(count, tile_set[context.cpu].lanes);
    T* to = reinterpret_cast<T*>(packed) + group * packed_matrix_size(columns, depth) + first * depth;
    for (int64_t tap = 0; tap < taps; ++tap) {
      int64_t offset = (group * columns + first) * weights.strides[0];
      if (!is_matrix)
        offset += tap / weights.shape[3] * weights.strides[2] + tap % weights.shape[3] * weights.strides[3];
      for (int64_t k = 0; k < channels; k += 2, to += 2 * width) {
        const float* const from = weights.as<float>() + offset + k * weights.strides[1];
        for (int64_t c = 0; c < count; ++c) {
          put(from[c * weights.strides[0]], to[2 * c]);
          put(k + 1 < channels ? from[c * weights.strides[0] + weights.strides[1]] : 0, to[2 * c + 1]);
        }
        std::fill(to + 2 * count, to + 2 * width, T{0});
      }
    }
  });
}

// What rounding an element costs, in multiply-adds.
constexpr int64_t kRoundingCost = 8;

void take_pairs(const Cpu& cpu, Product& product, const float* rounded) {
  product.a = rounded;
  product.a_stride = product.depth = ceil_div(product.depth, 2);
  product.tiles = pair_tiles(cpu);
}

void multiply_in_pairs(Context& context, Product product) {
  const int64_t pairs = ceil_div(product.depth, 2);
  const bool is_tall = product.rows > std::max(product.columns, kMaxBlockRows);
  auto* const rounded =
      context.scratch<float>((is_tall ? context.workers() * kMaxBlockRows : product.rows) * pairs);
  if (context.measuring) return;
  if (!is_tall) {
    pair_operand(context, product, rounded);
    return multiply(context, product);
  }
  // No two blocks have the same rows, so each rounds its own, which then stay in the cache.
  const int64_t cost = product_cost(product.rows, product.columns, pairs);
  const ProductBlocks blocks(product.rows, product.columns, useful_tasks(context, cost));
  for_each_item(context, blocks.count(), cost, [&](int64_t index, int worker) {
    const ProductBlock block = blocks[index];
    const float* const rows = product.a + block.first_row * product.a_stride;
    float* const own = rounded + worker * kMaxBlockRows * pairs;
    pair_routines[context.cpu].pair_along(context.cpu, rows, product.a_stride, block.rows, product.depth,
                                          own);
    Term moved[kMaxTerms];
    Product part = product;
    part.rows = block.rows;
    part.epilogue = product.epilogue.from(block.first_row, 0, moved);
    part.out += block.first_row * product.out_stride;
    const int64_t bytes = block.rows * product.a_stride * int64_t{sizeof(float)};
    if (pairs <= kDepthBlock) part.ahead = {reinterpret_cast<intptr_t>(rows) + bytes, bytes};
    take_pairs(context.cpu, part, own);
    multiply(context.cpu, part);
  });
}

void run_paired_matrix(Context& context, const Layer& layer) {
  multiply_in_pairs(context, matrix_product(layer));
}

void multiply_paired_steps(const Cpu& cpu, Context* threads, const Product& product, float* spare) {
  pair_routines[cpu].pair_along(cpu, product.a, product.a_stride, product.rows, product.depth, spare);
  Product paired = product;
  take_pairs(cpu, paired, spare);
  kFloatMatrix.multiply(cpu, threads, paired, nullptr);
}

// An image of pairs is convolved as one of floats that has half the channels.
void run_paired_filters(Context& context, const Layer& layer) {
  if (layer.out.numel() == 0) return;
  Layer paired = layer;
  const int64_t channels = paired.shape.in_channels /= 2;
  const int64_t* const sizes = layer.x.shape;
  const int64_t shape[] = {sizes[0], sizes[1], sizes[2], channels};
  const int64_t strides[] = {sizes[1] * sizes[2] * channels, sizes[2] * channels, channels, 1};
  paired.x.shape = shape;
  paired.x.strides = strides;
  ImageTaps taps(paired.shape, paired.x, paired.out);
  if (taps.is_matrix()) {
    return multiply_in_pairs(context, {.rows = taps.rows,
                                       .columns = layer.shape.out_channels,
                                       .depth = sizes[3],
                                       .a = layer.x.as<float>(),
                                       .a_stride = sizes[3],
                                       .b = layer.packed.as<float>(),
                                       .epilogue = layer.epilogue,
                                       .out = layer.out.as<float>(),
                                       .out_stride = layer.shape.out_channels});
  }
  const int64_t count = layer.x.numel();
  const int64_t rounded_floats = round_up(count / 2, kLineFloats);
  auto* const rounded = context.scratch<float>(rounded_floats + taps.scratch_floats());
  if (context.measuring) return;
  constexpr int64_t kRun = 8192;
  for_each_item(context, ceil_div(count, kRun), kRoundingCost * count, [&](int64_t run, int) {
    const int64_t first = run * kRun;
    pair_routines[context.cpu].pair_along(context.cpu, layer.x.as<float>() + first, 0, 1,
                                          std::min(kRun, count - first), rounded + first / 2);
  });
  paired.x.data = reinterpret_cast<std::byte*>(rounded);
  multiply_taps(
      context, paired, taps, rounded + rounded_floats,
      [tiles = pair_tiles(context.cpu)](Product& product, int /*worker*/) { product.tiles = tiles; });
}

// The ways to multiply bfloat16s, of which a layer takes the first that suits it and the CPU.
struct BFloat16Ways {
  WeightFormat on_unit;
  WeightFormat by_dots;
  WeightFormat widened;

  const WeightFormat& best(const Cpu& cpu, const WeightShape& shape) const {
    if (matrix_unit(cpu) != nullptr) return on_unit;
    const bool pairs_up = by_dots.run == run_paired_matrix || shape.in_channels / shape.groups % 2 == 0;
    return pairs_up && pair_tiles(cpu) != nullptr ? by_dots : widened;
  }
};

constexpr BFloat16Ways kMatrixWays = {{"", unit_pairs_size, pack_unit_floats, run_unit_matrix},
                                      {"", paired_matrix_size, pack_pairs<float>, run_paired_matrix},
                                      {"", float_matrix_size, pack_float_matrix, run_half_matrix}};
constexpr BFloat16Ways kFilterWays = {{"", unit_pairs_size, pack_unit_floats, run_unit_filters},
                                      {"", direct_packed_size, pack_pairs<float>, run_paired_filters},
                                      {"", direct_packed_size, pack_direct, run_half_filters}};

const WeightFormat& matrix_way(const Cpu& cpu, const WeightShape& shape) {
  return kMatrixWays.best(cpu, shape);
}
const WeightFormat& filter_way(const Cpu& cpu, const WeightShape& shape) {
  return kFilterWays.best(cpu, shape);
}

constexpr WeightFormat kRoundedForUnit = {"",
                                          [](const WeightShape& shape) { return unit_pairs_size(shape) / 2; },
                                          pack_unit_pairs, run_unit_filters, multiply_unit_steps};

template <const WeightFormat& kOtherwise>
const WeightFormat& unit_or(const Cpu& cpu, const WeightShape& /*shape*/) {
  return matrix_unit(cpu) != nullptr ? kRoundedForUnit : kOtherwise;
}

constexpr WeightFormat kRoundedForDots = {
    "", [](const WeightShape& shape) { return paired_matrix_size(shape) / 2; }, pack_pairs<uint16_t>,
    run_paired_matrix, multiply_paired_steps};

const WeightFormat& steps_way(const Cpu& cpu, const WeightShape& shape) {
  return pair_tiles(cpu) != nullptr ? unit_or<kRoundedForDots>(cpu, shape)
                                    : unit_or<kFloatMatrix>(cpu, shape);
}

template <const WeightFormat& (*kChoose)(const Cpu&, const WeightShape&)>
constexpr WeightFormat chosen_by_cpu(const char* name) {
  const auto largest_size = [](const WeightShape& shape) {
    static constexpr MatrixUnit kAnyUnit{};
    Cpu cpu;
    int64_t size = kChoose(cpu, shape).packed_size(shape);
    cpu.emulates_bfloat16_dots = true;
    size = std::max(size, kChoose(cpu, shape).packed_size(shape));
    cpu.emulated_unit = &kAnyUnit;
    return std::max(size, kChoose(cpu, shape).packed_size(shape));
  };
  return {.name = name, .packed_size = largest_size, .pack = nullptr, .run = nullptr, .choose = kChoose};
}

}  // namespace

const TileSet* pair_tiles(const Cpu& cpu) {
  if (cpu.emulates_bfloat16_dots) return &pair_routines[cpu].emulated;
  return cpu.uses_any(cpu::kBFloat16Dots) ? &pair_routines[cpu].by_dots : nullptr;
}

void pair_operand(Context& context, Product& product, float* rounded) {
  const int64_t pairs = ceil_div(product.depth, 2);
  constexpr int64_t kRows = 2 * kTallTile;
  for_each_item(context, ceil_div(product.rows, kRows), kRoundingCost * product.rows * product.depth,
                [&](int64_t item, int) {
                  const int64_t row = item * kRows;
                  pair_routines[context.cpu].pair_along(context.cpu, product.a + row * product.a_stride,
                                                        product.a_stride, std::min(kRows, product.rows - row),
                                                        product.depth, rounded + row * pairs);
                });
  take_pairs(context.cpu, product, rounded);
}

constinit const WeightFormat kHalfMatrix = {"half_dense", float_matrix_size, pack_float_matrix,
                                            run_half_matrix};
constinit const WeightFormat kHalfFilters = {"half_conv", direct_packed_size, pack_direct, run_half_filters};
constinit const WeightFormat kBFloat16Matrix = chosen_by_cpu<matrix_way>("bfloat16_dense");
constinit const WeightFormat kBFloat16Filters = chosen_by_cpu<filter_way>("bfloat16_conv");
constinit const WeightFormat kBFloat16OrFloatSteps = [] {
  WeightFormat format = chosen_by_cpu<steps_way>("bfloat16_or_float_steps");
  format.spare_floats = unit_steps_spare;
  return format;
}();
constinit const WeightFormat kBFloat16OrLargeWinograd =
    chosen_by_cpu<unit_or<kLargeWinogradFilters>>("bfloat16_or_winograd_conv");
constinit const WeightFormat kBFloat16OrSmallWinograd =
    chosen_by_cpu<unit_or<kSmallWinogradFilters>>("bfloat16_or_small_winograd_conv");

}  // namespace taper::kernels

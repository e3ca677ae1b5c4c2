// The SIMD routines of products with half-precision operands. A pair is two bfloat16s that are neighbours
// along a product's depth, held in the place of one float, the first in its low bits.
#pragma once

#include "kernels/products/tiles.h"
#include "taper/dtype.h"

namespace taper::kernels {

// Only b is in half precision. These need Product::spare.
TAPER_SIMD_ROUTINE(const TileSet, float16_tiles);
TAPER_SIMD_ROUTINE(const TileSet, bfloat16_tiles);

inline const TileSet* tiles_that_widen(const Cpu& cpu, DType half) {
  return half == DType::kFloat16 ? &float16_tiles[cpu] : &bfloat16_tiles[cpu];
}

struct PairRoutines {
  // Both operands are pairs, and the depth counts those. The first needs cpu::kBFloat16Dots, and the second
  // is the same code with two multiply-adds in place of that instruction.
  TileSet by_dots;
  TileSet emulated;

  // Rounds rows of `count` floats, and pairs each with its neighbour. An odd one gets a zero. The rows of
  // `to` follow each other. Subnormals may become zeros, as they do in the product.
  void (*pair_along)(const Cpu& cpu, const float* from, int64_t from_stride, int64_t rows, int64_t count,
                     float* to);

  // Pairs two rows of `count` floats, of which the second may be null for zeros, and fills up with zeros to
  // `width`, a multiple of the lanes.
  void (*pair_across)(const float* first, const float* second, int64_t count, int64_t width, float* to);

  // As finish_rows, for the sums of a matrix unit's strip.
  void (*finish_strip)(const Epilogue& epilogue, const float* sums, int64_t rows, int64_t columns, float* to,
                       int64_t to_stride);

  // `pairs` is whole cache lines.
  bool (*all_finite)(const float* pairs, int64_t count);
};
TAPER_SIMD_ROUTINE(const PairRoutines, pair_routines);

// The tiles for pairs, or null on a CPU where widening the weights is faster.
const TileSet* pair_tiles(const Cpu& cpu);

}  // namespace taper::kernels

// The SIMD routines under every matrix product: register tiles, and the packing of their right operand.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/products/epilogue.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

// out = epilogue(a @ b), for one panel of b and without the activation. Each element is summed in the same
// order by tiles of every size, so the result does not depend on how a product is split.
struct TileOperands {
  // Row r starts at a + row_offsets[r], or without those at a + r * a_stride. From there it has a run of
  // `depth` elements at each of the segment offsets.
  const float* a;
  int64_t a_stride;
  const int64_t* row_offsets;
  const int64_t* segment_offsets;
  int64_t segments;
  int64_t depth;

  const float* b;  // segments * depth rows of whole vectors
  int64_t b_stride;
  int64_t panel_stride;

  Epilogue epilogue;
  float* out;
  int64_t out_stride;
  int64_t columns;
  std::span<const Term> missed;  // rows for a tile to fetch meanwhile: residuals, and those of `out`

  // An address to bring into L2, and the bytes that it advances with each row of b that a tile reads: up to a
  // cache line, or two if that row is longer than two.
  uintptr_t prefetch;
  int64_t prefetch_step;

  float* spare;  // see Product
};

// Computes rows [first, last), a whole number of tiles.
using TileFunction = void(TileOperands& operands, int64_t first, int64_t last);

// The most rows of a wide panel that a tile reads. They, and as many again that are being prefetched, leave
// most of L2 to the rows of a.
inline constexpr int64_t kDepthBlock = 512;

inline constexpr int64_t kTallTile = 6;
inline constexpr int64_t kMediumTile = 4;
inline constexpr int64_t kWideTileVectors = 8;
inline constexpr int64_t kMaxPanelWidth = 64;

struct TileSet {
  int64_t lanes;
  int64_t panel_width;
  bool masks;     // whether `columns` may end inside a vector
  uint8_t shift;  // 1 where an element of b takes half a float, which is still the unit of its strides

  // By the number of vectors in the panel, less one. A level with few registers has no tall tiles.
  std::array<TileFunction*, 4> tall;
  std::array<TileFunction*, 4> medium;
  std::array<TileFunction*, 4> single;

  // A row at a time across several whole panels, which gives it enough independent sums.
  TileFunction* wide;

  // One row, one vector and one segment. It makes independent sums by taking turns along the depth, so it
  // alone adds in another order. It has no epilogue, and stores a whole vector.
  TileFunction* narrow;
};
TAPER_SIMD_ROUTINE(const TileSet, tile_set);

// to[k * to_stride + c] = from[c * from_stride + k], where `columns` is a multiple of the lanes, and `depth`
// of 4.
using TransposeFunction = void(const float* from, int64_t from_stride, int64_t columns, int64_t depth,
                               float* to, int64_t to_stride);
TAPER_SIMD_ROUTINE(TransposeFunction, transpose_panel);

// Copies `rows` rows of `columns` floats, and fills each up with zeros to `width`, a multiple of the lanes.
using PadRowsFunction = void(const float* from, int64_t from_stride, int64_t rows, int64_t columns,
                             int64_t width, float* to);
TAPER_SIMD_ROUTINE(PadRowsFunction, pad_rows);

// to = epilogue(sums) without the activation, for what no tile finishes. They may be the same.
using FinishFunction = void(const Epilogue& epilogue, const float* sums, int64_t sums_stride, int64_t rows,
                            int64_t columns, float* to, int64_t to_stride);
TAPER_SIMD_ROUTINE(FinishFunction, finish_rows);

}  // namespace taper::kernels

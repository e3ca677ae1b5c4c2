// What every register tile of bytes and packed codes has. Each kind of instruction derives a tile with:
//
//   add_bytes(k, end, codes, flags)   the depth from k to end, moving both pointers on
//   add_nibbles(k, count, codes)      one group of 4-bit codes
//   settle<kNarrow>(code_sums)        after those, makes `sums` the plain sums of each row and column
#pragma once

#include "kernels/quantized/integer_tiles.h"
#include "kernels/simd/bytes.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

inline constexpr int kBlockVectors = kBlockColumns / kLanes;
inline constexpr int64_t kQuadBytes = kBlockColumns * 4;

HWY_INLINE Ints quad_at(const uint8_t* bytes) {
  int32_t quad = 0;
  std::memcpy(&quad, bytes, sizeof quad);
  return hn::Set(kInts, quad);
}

// Vector `v` of a line of 16 words, in a run of blocks.
HWY_INLINE Ints line_at(const std::byte* line, int64_t block_bytes, int v) {
  return hn::LoadU(kInts, reinterpret_cast<const int32_t*>(line + v / kBlockVectors * block_bytes) +
                              v % kBlockVectors * kLanes);
}

template <int kRows, int kBlocks>
struct IntegerTile {
  static constexpr int kVectors = kBlocks * kBlockVectors;

  HWY_INLINE IntegerTile(const Strip& strip, int64_t row) : block_bytes(strip.matrix.block_bytes) {
    TAPER_UNROLL for (int r = 0; r < kRows; ++r) { rows[r] = strip.starts[row + r]; }
  }

  HWY_INLINE void clear() {
    TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
      TAPER_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(kInts);
    }
  }

  int64_t block_bytes;
  const uint8_t* rows[kRows];
  Ints sums[kRows][kVectors];
};

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

// The products of bytes and packed codes.
#include "kernels/quantized/integer_tiles.h"
#include "kernels/simd/arm_tiles.h"
#include "kernels/simd/pair_tile.h"
#include "kernels/simd/word_tile.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

HWY_INLINE Floats floats_at(const std::byte* line, int64_t block_bytes, int v) {
  return hn::BitCast(kFloats, line_at(line, block_bytes, v));
}

HWY_INLINE Floats scales_at(const IntegerMatrix& matrix, const std::byte* group, int v) {
  if (!matrix.short_scales) return floats_at(group, matrix.block_bytes, v);
  const hn::Rebind<int16_t, hn::ScalableTag<int32_t>> halves;
  const auto* const from = reinterpret_cast<const int16_t*>(group + v / kBlockVectors * matrix.block_bytes);
  return hn::BitCast(
      kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kInts, hn::LoadU(halves, from + v % kBlockVectors * kLanes))));
}

template <class T>
HWY_INLINE T* sums_at(const Strip& strip, ptrdiff_t row, ptrdiff_t block) {
  return static_cast<T*>(strip.sums) + row * kStripColumns + block * kBlockColumns;
}

HWY_INLINE const std::byte* block_of(const Strip& strip, ptrdiff_t block) {
  return strip.matrix.block(static_cast<int64_t>(static_cast<uint64_t>(strip.first_column) / kBlockColumns) +
                            block);
}

template <template <int, int> class Tile, int kRows, int kBlocks>
struct WholeRows {
  HWY_NOINLINE static void run(const Strip& strip, ptrdiff_t first, ptrdiff_t last, ptrdiff_t block) {
    const IntegerMatrix& matrix = strip.matrix;
    const std::byte* const start = block_of(strip, block);
    const ptrdiff_t segments = strip.a.segments;
    const int64_t depth = segments == 1 ? matrix.group : matrix.group / segments;
    for (ptrdiff_t row = first; row < last; row += kRows) {
      Tile<kRows, kBlocks> tile(strip, row);
      tile.clear();
      const std::byte* codes = start + matrix.codes_offset;
      const std::byte* large = start + matrix.group_bytes;
      for (ptrdiff_t segment = 0; segment < segments; ++segment) {
        const int64_t k = strip.a.segment_offsets[segment];
        tile.add_bytes(k, k + depth, codes, large);
      }
      tile.template settle<false>(start + kQuadBytes);
      auto* const to = sums_at<int32_t>(strip, row, block);
      TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
        TAPER_UNROLL for (int v = 0; v < tile.kVectors; ++v) {
          hn::Store(tile.sums[r][v], kInts, to + r * kStripColumns + v * kLanes);
        }
      }
    }
  }
};

template <bool kNarrow, template <int, int> class Tile, int kRows, int kBlocks>
HWY_INLINE void sum_tile_groups(const Strip& strip, ptrdiff_t row, ptrdiff_t block) {
  const IntegerMatrix matrix = strip.matrix;
  Tile<kRows, kBlocks> tile(strip, row);
  const RowCoding* codings[kRows];
  Floats totals[kRows][tile.kVectors];
  const std::byte* group = block_of(strip, block);
  const std::byte* trailer = group + matrix.trailer_offset();
  TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
    codings[r] =
        strip.a.codings + (strip.first_row + HWY_MIN(row + r, strip.rows - 1)) * strip.a.coding_stride;
    // A row with such a zero has one scale.
    const float offset = kNarrow ? static_cast<float>(-codings[r]->zero) * codings[r]->scale : 0;
    TAPER_UNROLL for (int v = 0; v < tile.kVectors; ++v) {
      totals[r][v] =
          offset == 0 ? splat(0) : hn::Mul(splat(offset), floats_at(trailer, matrix.block_bytes, v));
    }
  }
  for (int64_t at = 0, k = 0; at < matrix.groups; ++at, k += matrix.group, group += matrix.group_bytes) {
    tile.clear();
    const std::byte* codes = group + matrix.codes_offset;
    kNarrow ? tile.add_nibbles(k, matrix.group, codes) : tile.add_bytes(k, k + matrix.group, codes, trailer);
    tile.template settle<kNarrow>(group + kQuadBytes);
    TAPER_UNROLL for (int v = 0; v < tile.kVectors; ++v) {
      const Floats scales = scales_at(matrix, group, v);
      TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
        const RowCoding& coding = codings[r][at];
        const Ints excess = kNarrow ? hn::ShiftLeft<3>(hn::Set(kInts, coding.sum))
                                    : hn::Mul(hn::Set(kInts, coding.zero),
                                              line_at(group + kQuadBytes, matrix.block_bytes, v));
        totals[r][v] = hn::MulAdd(hn::ConvertTo(kFloats, hn::Sub(tile.sums[r][v], excess)),
                                  hn::Mul(scales, splat(coding.scale)), totals[r][v]);
      }
    }
    if (HWY_LIKELY(!matrix.any_minima)) continue;
    TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
      const Floats sum = splat(static_cast<float>(codings[r][at].sum) * codings[r][at].scale);
      TAPER_UNROLL for (int v = 0; v < tile.kVectors; ++v) {
        totals[r][v] =
            hn::MulAdd(sum, floats_at(group + matrix.minima_offset(), matrix.block_bytes, v), totals[r][v]);
      }
    }
  }
  TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
    TAPER_UNROLL for (int v = 0; v < tile.kVectors; ++v)
        store(totals[r][v], sums_at<float>(strip, row + r, block) + v * kLanes);
  }
}

template <template <int, int> class Tile, int kRows, int kBlocks>
struct Groups {
  HWY_NOINLINE static void run(const Strip& strip, ptrdiff_t first, ptrdiff_t last, ptrdiff_t block) {
    for (ptrdiff_t row = first; row < last; row += kRows) {
      strip.matrix.is_narrow ? sum_tile_groups<true, Tile, kRows, kBlocks>(strip, row, block)
                             : sum_tile_groups<false, Tile, kRows, kBlocks>(strip, row, block);
    }
  }
};

// Covers rows [first, last) with the widest tiles that fit.
template <template <template <int, int> class, int, int> class Sum, template <int, int> class Tile, int kRows,
          int kBlocks>
HWY_INLINE void cover_columns(const Strip& strip, ptrdiff_t first, ptrdiff_t last, ptrdiff_t block = 0) {
  for (; (block + kBlocks - 1) * kBlockColumns < strip.columns; block += kBlocks)
    Sum<Tile, kRows, kBlocks>::run(strip, first, last, block);
  if constexpr (kBlocks > 1) cover_columns<Sum, Tile, kRows, kBlocks / 2>(strip, first, last, block);
}

template <template <template <int, int> class, int, int> class Sum, template <int, int> class Tile, int kRows,
          int kBlocks, int kLoneBlocks, template <int, int> class LoneTile = Tile>
HWY_INLINE void cover_strip(const Strip& strip) {
  static_assert(kStripRows % kRows == 0);
  const int64_t tall = strip.rows % kRows == 1 ? strip.rows - 1 : strip.rows;
  if (tall > 0) cover_columns<Sum, Tile, kRows, kBlocks>(strip, 0, tall);
  if (tall < strip.rows) cover_columns<Sum, LoneTile, 1, kLoneBlocks>(strip, tall, strip.rows);
}

// Takes the tiles of the best instructions that the CPU has. Each has as many rows as leave registers for a
// line of weights and for the steps of a product. One row needs more columns to keep the multipliers busy.
template <template <template <int, int> class, int, int> class Sum, bool kIsWhole>
HWY_INLINE void cover_strip(const Strip& strip) {
#if HWY_TARGET == HWY_EMU128
  cover_strip<Sum, WordTile, 2, 1, 1>(strip);
#else
  constexpr int kBlocks = HWY_TARGET != HWY_AVX3 ? 1 : kIsWhole ? 4 : 2;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if (strip.dots != 0)
    return cover_strip < Sum, VnniTile, kIsWhole ? kTallByteTile : kShortByteTile, kBlocks,
           kIsWhole ? 4 : kBlocks > (strip);
#elif HWY_ARCH_ARM_A64
  if ((strip.dots & cpu::kArmMatrices) != 0)
    return cover_strip<Sum, MatrixTile, kTallByteTile, 1, 2, DotTile>(strip);
  if (strip.dots != 0) return cover_strip<Sum, DotTile, kShortByteTile, 1, 2>(strip);
#endif
  cover_strip<Sum, PlainTile, kIsPlainest ? 2 : kShortByteTile, kBlocks, kIsWhole ? kLanes / 4 : kBlocks>(
      strip);
#endif
}

// A code that is `kShift` bits below the top of its lane.
template <int kShift, int kBits>
HWY_INLINE Floats signed_field(Ints lanes) {
  return hn::ConvertTo(kFloats, hn::ShiftRight<32 - kBits>(hn::ShiftLeft<kShift>(lanes)));
}

template <int kBits, int kShift>
HWY_INLINE void widen_quad(Ints codes, Floats scales, Floats minima, float* to) {
  store(hn::MulAdd(signed_field<kShift + 24, kBits>(codes), scales, minima), to);
  store(hn::MulAdd(signed_field<kShift + 16, kBits>(codes), scales, minima), to + kStripColumns);
  store(hn::MulAdd(signed_field<kShift + 8, kBits>(codes), scales, minima), to + 2 * kStripColumns);
  store(hn::MulAdd(signed_field<kShift, kBits>(codes), scales, minima), to + 3 * kStripColumns);
}

}  // namespace

void sum_whole_rows(const Strip& strip) { cover_strip<WholeRows, true>(strip); }
void sum_groups(const Strip& strip) { cover_strip<Groups, false>(strip); }

void widen_block(const IntegerMatrix& matrix, int64_t block, int64_t first, int64_t last, float* to) {
  const int64_t step = matrix.is_narrow ? 8 : 4;
  for (int64_t k = first; k < last;) {
    const int64_t at = k / matrix.group;
    const std::byte* const group = matrix.block(block) + at * matrix.group_bytes;
    const int64_t end = HWY_MIN(last, (at + 1) * matrix.group);
    for (int v = 0; v < kBlockVectors; ++v) {
      const Floats scales = scales_at(matrix, group, v);
      const Floats minima = matrix.any_minima ? floats_at(group + matrix.minima_offset(), 0, v) : splat(0);
      const std::byte* line = group + matrix.codes_offset + (k - at * matrix.group) / step * kQuadBytes;
      for (ptrdiff_t row = k; row < end; row += step, line += kQuadBytes) {
        float* const out = to + (row - first) * kStripColumns + v * kLanes;
        if (!matrix.is_narrow) {
          widen_quad<8, 0>(line_at(line, 0, v), scales, minima, out);
          continue;
        }
        const Ints codes = hn::Xor(line_at(line, 0, v), hn::Set(kInts, ~0x77777777));
        widen_quad<4, 4>(codes, scales, minima, out);
        widen_quad<4, 0>(codes, scales, minima, out + 4 * kStripColumns);
      }
    }
    k = end;
  }
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

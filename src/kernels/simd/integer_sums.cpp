// The products of bytes and packed codes.
#include <cstring>

#include "kernels/quantized/integer_tiles.h"
#include "kernels/simd/byte_products.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

constexpr int kBlockVectors = kBlockColumns / kLanes;
constexpr int64_t kQuadBytes = kBlockColumns * 4;
constexpr bool kMayHaveVnni = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

template <bool kVnni>
HWY_INLINE Ints add_products(Ints sums, Ints a, Ints b) {
  // VNNI is written as assembly, so that the rest of the level does not need it.
#if HWY_TARGET == HWY_AVX3
  if constexpr (kVnni) {
    auto raw = sums.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(a.raw), "v"(b.raw));
    return Ints{raw};
  }
#elif HWY_TARGET == HWY_AVX2
  if constexpr (kVnni) {
    auto raw = sums.raw;
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(raw) : "x"(a.raw), "x"(b.raw));
    return Ints{raw};
  }
#endif
  return add_in_place<32>(sums, sum_of_halves(pair_sums(a, b)));
}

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

template <bool kVnni, int kRows, int kBlocks>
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

  template <bool kMasked>
  HWY_INLINE void add_quad(int64_t k, const std::byte* codes, int32_t mask) {
    Ints weights[kVectors];
    TAPER_UNROLL for (int v = 0; v < kVectors; ++v) {
      weights[v] = line_at(codes, block_bytes, v);
      if constexpr (kMasked) weights[v] = hn::And(weights[v], hn::Set(kInts, mask));
    }
    TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
      const Ints x = quad_at(rows[r] + k);
      TAPER_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = add_products<kVnni>(sums[r][v], x, weights[v]);
      }
    }
  }

  // The products of two quads share the step from 16 to 32 bits, which saves a quarter of the multiplies.
  HWY_INLINE void add_two_quads(int64_t k, const std::byte* codes) {
    constexpr int64_t kAhead = 16 * kQuadBytes;
    Ints weights[2][kVectors];
    TAPER_UNROLL for (int b = 0; b < kBlocks; ++b) {
      __builtin_prefetch(codes + b * block_bytes + kAhead);
      __builtin_prefetch(codes + b * block_bytes + kAhead + kQuadBytes);
    }
    TAPER_UNROLL for (int v = 0; v < kVectors; ++v) {
      weights[0][v] = line_at(codes, block_bytes, v);
      weights[1][v] = line_at(codes + kQuadBytes, block_bytes, v);
    }
    TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
      const Ints first = quad_at(rows[r] + k);
      const Ints second = quad_at(rows[r] + k + 4);
      TAPER_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Ints pairs =
            add_in_place<16>(pair_sums(first, weights[0][v]), pair_sums(second, weights[1][v]));
        sums[r][v] = add_in_place<32>(sums[r][v], sum_of_halves(pairs));
      }
    }
  }

  template <class T>
  HWY_INLINE T flags_at(const std::byte* flags) const {
    T all = 0;
    TAPER_UNROLL for (int b = 0; b < kBlocks; ++b) {
      T own = 0;
      std::memcpy(&own, flags + b * block_bytes, sizeof own);
      all |= own;
    }
    return all;
  }

  HWY_INLINE void add_bytes(int64_t k, int64_t end, const std::byte*& codes, const std::byte*& flags) {
    if constexpr (kVnni) {
      for (; k != end; k += 4, codes += kQuadBytes) add_quad<false>(k, codes, 0);
      return;
    }
    while (k != end) {
      for (; k + 4 < end && HWY_LIKELY(flags_at<uint16_t>(flags) == 0);
           k += 8, codes += 2 * kQuadBytes, flags += 2)
        add_two_quads(k, codes);
      // Codes that fill their range fit 16 bits only in pairs, and do so throughout.
      constexpr auto kOnlyQuadsAreLarge = std::to_integer<uint16_t>(IntegerMatrix::kLargeWithLastQuad) << 8;
      for (; k + 4 < end && flags_at<uint16_t>(flags) == kOnlyQuadsAreLarge;
           k += 8, codes += 2 * kQuadBytes, flags += 2) {
        add_quad<false>(k, codes, 0);
        add_quad<false>(k + 4, codes + kQuadBytes, 0);
      }
      for (const int64_t stop = HWY_MIN(k + 8, end); k != stop; k += 4, codes += kQuadBytes, ++flags) {
        if ((std::byte{flags_at<uint8_t>(flags)} & IntegerMatrix::kLargePair) == std::byte{}) {
          add_quad<false>(k, codes, 0);
          continue;
        }
        // The two products of a pair take turns.
        _Pragma("GCC unroll 1") for (const int32_t mask : {0x00FF00FF, ~0x00FF00FF})
            add_quad<true>(k, codes, mask);
      }
    }
  }

  // Here the weights are the unsigned side. Without VNNI, a whole group's products fit 16 bits.
  HWY_INLINE void add_octet(int64_t k, const std::byte* codes) {
    TAPER_UNROLL for (int half = 0; half < 2; ++half) {
      Ints weights[kVectors];
      TAPER_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Ints both = line_at(codes, block_bytes, v);
        weights[v] = hn::And(half == 0 ? both : hn::ShiftRight<4>(both), hn::Set(kInts, 0x0F0F0F0F));
      }
      TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
        const Ints x = quad_at(rows[r] + k + 4 * half);
        TAPER_UNROLL for (int v = 0; v < kVectors; ++v) {
          Ints& sum = sums[r][v];
          sum = kVnni ? add_products<kVnni>(sum, weights[v], x)
                      : add_in_place<16>(sum, pair_sums(weights[v], x));
        }
      }
    }
  }

  // Unrolled, since a loop this short makes the compiler shuffle its sums.
  HWY_INLINE void add_nibbles(int64_t k, int64_t count, const std::byte* codes) {
    TAPER_UNROLL for (int octet = 0; octet < kMaxGroup / 8; ++octet) {
      if (octet > 0 && HWY_UNLIKELY(8 * octet == count)) break;
      add_octet(k + 8 * octet, codes + octet * kQuadBytes);
    }
  }

  int64_t block_bytes;
  const uint8_t* rows[kRows];
  Ints sums[kRows][kVectors];
};

template <class T>
HWY_INLINE T* sums_at(const Strip& strip, int64_t row, int64_t block) {
  return static_cast<T*>(strip.sums) + row * kStripColumns + block * kBlockColumns;
}

HWY_INLINE const std::byte* block_of(const Strip& strip, int64_t block) {
  return strip.matrix.block(static_cast<int64_t>(static_cast<uint64_t>(strip.first_column) / kBlockColumns) +
                            block);
}

template <bool kVnni, int kRows, int kBlocks>
struct WholeRows {
  HWY_NOINLINE static void run(const Strip& strip, int64_t first, int64_t last, int64_t block) {
    const IntegerMatrix& matrix = strip.matrix;
    const std::byte* const start = block_of(strip, block);
    const int64_t segments = strip.a.segments;
    const int64_t depth = segments == 1 ? matrix.group : matrix.group / segments;
    for (int64_t row = first; row < last; row += kRows) {
      IntegerTile<kVnni, kRows, kBlocks> tile(strip, row);
      tile.clear();
      const std::byte* codes = start + matrix.codes_offset;
      const std::byte* large = start + matrix.group_bytes;
      for (int64_t segment = 0; segment < segments; ++segment) {
        const int64_t k = strip.a.segment_offsets[segment];
        tile.add_bytes(k, k + depth, codes, large);
      }
      auto* const to = sums_at<int32_t>(strip, row, block);
      TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
        TAPER_UNROLL for (int v = 0; v < tile.kVectors; ++v) {
          hn::Store(tile.sums[r][v], kInts, to + r * kStripColumns + v * kLanes);
        }
      }
    }
  }
};

template <bool kNarrow, bool kVnni, int kRows, int kBlocks>
HWY_INLINE void sum_tile_groups(const Strip& strip, int64_t row, int64_t block) {
  const IntegerMatrix matrix = strip.matrix;
  IntegerTile<kVnni, kRows, kBlocks> tile(strip, row);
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
    TAPER_UNROLL for (int v = 0; v < tile.kVectors; ++v) {
      const Floats scales = scales_at(matrix, group, v);
      TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
        const RowCoding& coding = codings[r][at];
        const Ints sum = kNarrow && !kVnni ? sum_of_halves(tile.sums[r][v]) : tile.sums[r][v];
        const Ints excess = kNarrow ? hn::ShiftLeft<3>(hn::Set(kInts, coding.sum))
                                    : hn::Mul(hn::Set(kInts, coding.zero),
                                              line_at(group + kQuadBytes, matrix.block_bytes, v));
        totals[r][v] = hn::MulAdd(hn::ConvertTo(kFloats, hn::Sub(sum, excess)),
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

template <bool kVnni, int kRows, int kBlocks>
struct Groups {
  HWY_NOINLINE static void run(const Strip& strip, int64_t first, int64_t last, int64_t block) {
    for (int64_t row = first; row < last; row += kRows) {
      strip.matrix.is_narrow ? sum_tile_groups<true, kVnni, kRows, kBlocks>(strip, row, block)
                             : sum_tile_groups<false, kVnni, kRows, kBlocks>(strip, row, block);
    }
  }
};

// Covers rows [first, last) with the widest tiles that fit.
template <template <bool, int, int> class Tiles, bool kVnni, int kRows, int kBlocks>
HWY_INLINE void cover_columns(const Strip& strip, int64_t first, int64_t last, int64_t block = 0) {
  for (; (block + kBlocks - 1) * kBlockColumns < strip.columns; block += kBlocks)
    Tiles<kVnni, kRows, kBlocks>::run(strip, first, last, block);
  if constexpr (kBlocks > 1) cover_columns<Tiles, kVnni, kRows, kBlocks / 2>(strip, first, last, block);
}

template <template <bool, int, int> class Tiles, bool kVnni, int kRows, int kBlocks, int kLoneBlocks>
HWY_INLINE void cover_strip(const Strip& strip) {
  static_assert(kStripRows % kRows == 0);
  const int64_t tall = strip.rows % kRows == 1 ? strip.rows - 1 : strip.rows;
  if (tall > 0) cover_columns<Tiles, kVnni, kRows, kBlocks>(strip, 0, tall);
  if (tall < strip.rows) cover_columns<Tiles, kVnni, 1, kLoneBlocks>(strip, tall, strip.rows);
}

// As many as leave registers for a line of weights and, without VNNI, for the steps of a product.
constexpr int kPlainRows = kIsPlainest ? 2 : kPlainTileRows;
constexpr int kTallBlocks = HWY_TARGET == HWY_AVX3 ? 4 : 1;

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

void sum_whole_rows(const Strip& strip) {
  if constexpr (kMayHaveVnni) {
    // One row needs more columns at a time to keep the multipliers busy.
    if (strip.vnni) return cover_strip<WholeRows, kMayHaveVnni, kVnniTileRows, kTallBlocks, 4>(strip);
  }
  cover_strip<WholeRows, false, kPlainRows, kTallBlocks, kLanes / 4>(strip);
}

void sum_groups(const Strip& strip) {
  constexpr int kBlocks = HWY_TARGET == HWY_AVX3 ? 2 : 1;
  if constexpr (kMayHaveVnni) {
    if (strip.vnni) return cover_strip<Groups, kMayHaveVnni, 4, kBlocks, kBlocks>(strip);
  }
  cover_strip<Groups, false, kPlainRows, kBlocks, kBlocks>(strip);
}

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
      for (int64_t row = k; row < end; row += step, line += kQuadBytes) {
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

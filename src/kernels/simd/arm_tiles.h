// The tiles of bytes for 64-bit Arm's dot products and matrix products.
#pragma once

#include "kernels/simd/arm_instructions.h"
#include "kernels/simd/integer_tile.h"

#if HWY_ARCH_ARM_A64

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

// The rest are zeros.
template <int kCount>
HWY_INLINE Ints first_bytes(const uint8_t* from) {
  if constexpr (kCount == 16) return Ints(vreinterpretq_s32_u8(vld1q_u8(from)));
  if constexpr (kCount == 8) return Ints(vreinterpretq_s32_u8(vcombine_u8(vld1_u8(from), vdup_n_u8(0))));
  return hn::InsertLane(hn::Zero(kInts), 0, hn::GetLane(quad_at(from)));
}

HWY_INLINE Ints low_nibbles(Ints both) { return hn::And(both, hn::Set(kInts, 0x0F0F0F0F)); }

// sdot takes only signed bytes, so each unsigned one is lowered by 128, and settle() makes up for that.
template <int kRows, int kBlocks>
struct DotTile : IntegerTile<kRows, kBlocks> {
  using Base = IntegerTile<kRows, kBlocks>;
  using Base::block_bytes, Base::kVectors, Base::rows, Base::sums;

  HWY_INLINE DotTile(const Strip& strip, int64_t row) : Base(strip, row) {}

  template <int kLane>
  HWY_INLINE void add_lane(const Ints (&x)[kRows], int v, Ints weights) {
    TAPER_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] =
        add_dots_with_lane<kLane>(sums[r][v], weights, x[r]);
  }

  template <int kLane>
  HWY_INLINE void add_line(const Ints (&x)[kRows], const std::byte* codes) {
    TAPER_UNROLL for (int v = 0; v < kVectors; ++v)
        add_lane<kLane>(x, v, line_at(codes + kLane * kQuadBytes, block_bytes, v));
  }

  template <int... kLane>
  HWY_INLINE void add_quads(int64_t k, const std::byte* codes) {
    Ints x[kRows];
    TAPER_UNROLL for (int r = 0; r < kRows; ++r) x[r] =
        hn::Xor(first_bytes<4 * sizeof...(kLane)>(rows[r] + k), hn::Set(kInts, ~0x7F7F7F7F));
    (add_line<kLane>(x, codes), ...);
  }

  HWY_INLINE void add_bytes(int64_t k, int64_t end, const std::byte*& codes, const std::byte*& /*flags*/) {
    for (; k + 16 <= end; k += 16, codes += 4 * kQuadBytes) add_quads<0, 1, 2, 3>(k, codes);
    for (; k != end; k += 4, codes += kQuadBytes) add_quads<0>(k, codes);
  }

  HWY_INLINE void add_nibbles(int64_t k, int64_t count, const std::byte* codes) {
    for (const int64_t end = k + count; k != end; k += 8, codes += kQuadBytes) {
      Ints x[kRows];
      TAPER_UNROLL for (int r = 0; r < kRows; ++r) x[r] = first_bytes<8>(rows[r] + k);
      TAPER_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Ints both = line_at(codes, block_bytes, v);
        add_lane<0>(x, v, low_nibbles(both));
        add_lane<1>(x, v, high_nibbles(both));
      }
    }
  }

  template <bool kNarrow>
  HWY_INLINE void settle(const std::byte* code_sums) {
    TAPER_UNROLL for (int v = 0; v < (kNarrow ? 0 : kVectors); ++v) {
      const Ints lacking = hn::ShiftLeft<7>(line_at(code_sums, block_bytes, v));
      TAPER_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = hn::Add(sums[r][v], lacking);
    }
  }
};

// Until settle(), sums[r][v] has rows r and r + 1 of the vector's first two columns, and sums[r + 1][v] has
// those of the other two. Interleaving two lines gives each column its eight codes.
template <int kRows, int kBlocks>
struct MatrixTile : IntegerTile<kRows, kBlocks> {
  using Base = IntegerTile<kRows, kBlocks>;
  using Base::block_bytes, Base::kVectors, Base::rows, Base::sums;

  HWY_INLINE MatrixTile(const Strip& strip, int64_t row) : Base(strip, row) {}

  // With a count of 4, the rest of the octet is zeros.
  template <bool kNarrow, int kCount>
  HWY_INLINE void add_octet(int64_t k, const std::byte* codes) {
    Ints x[kRows / 2];
    TAPER_UNROLL for (int r = 0; r < kRows; r += 2) {
      x[r / 2] = Ints(vcombine_s32(vget_low_s32(first_bytes<kCount>(rows[r] + k).raw),
                                   vget_low_s32(first_bytes<kCount>(rows[r + 1] + k).raw)));
    }
    TAPER_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Ints line = line_at(codes, block_bytes, v);
      const Ints first = kNarrow ? low_nibbles(line) : line;
      const Ints second = kNarrow       ? high_nibbles(line)
                          : kCount == 8 ? line_at(codes + kQuadBytes, block_bytes, v)
                                        : hn::Zero(kInts);
      TAPER_UNROLL for (int half = 0; half < 2; ++half) {
        const Ints columns =
            half == 0 ? hn::InterleaveLower(kInts, first, second) : hn::InterleaveUpper(kInts, first, second);
        TAPER_UNROLL for (int r = half; r < kRows; r += 2) sums[r][v] =
            add_matrix_product<kNarrow>(sums[r][v], x[r / 2], columns);
      }
    }
  }

  HWY_INLINE void add_bytes(int64_t k, int64_t end, const std::byte*& codes, const std::byte*& /*flags*/) {
    for (; k + 8 <= end; k += 8, codes += 2 * kQuadBytes) add_octet<false, 8>(k, codes);
    if (k == end) return;
    add_octet<false, 4>(k, codes);
    codes += kQuadBytes;
  }

  HWY_INLINE void add_nibbles(int64_t k, int64_t count, const std::byte* codes) {
    for (const int64_t end = k + count; k != end; k += 8, codes += kQuadBytes) add_octet<true, 8>(k, codes);
  }

  template <bool kNarrow>
  HWY_INLINE void settle(const std::byte* /*code_sums*/) {
    TAPER_UNROLL for (int r = 0; r < kRows; r += 2) {
      TAPER_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Ints left = sums[r][v];
        sums[r][v] = hn::ConcatLowerLower(kInts, sums[r + 1][v], left);
        sums[r + 1][v] = hn::ConcatUpperUpper(kInts, sums[r + 1][v], left);
      }
    }
  }
};

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
#endif

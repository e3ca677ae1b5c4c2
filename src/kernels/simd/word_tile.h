// The tile of bytes for a Cortex-M, which has no vectors but multiplies the two halves of a word at once.
#pragma once

#include "kernels/simd/integer_tile.h"

#if HWY_TARGET == HWY_EMU128
#include <arm_acle.h>

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

// Its sums are in memory. Those of two columns at a time are in registers, all along the depth.
template <int kRows, int kBlocks>
struct WordTile : IntegerTile<kRows, kBlocks> {
  static_assert(kBlocks == 1);
  using Base = IntegerTile<kRows, kBlocks>;
  using Base::block_bytes, Base::kVectors, Base::rows, Base::sums;

  HWY_INLINE WordTile(const Strip& strip, int64_t row) : Base(strip, row) {}

  // The even and the odd bytes of a word, each as two halves.
  struct Quad {
    int16x2_t even;
    int16x2_t odd;
  };

  template <bool kIsSigned>
  static HWY_INLINE Quad spread(uint32_t word) {
    if constexpr (kIsSigned) return {__sxtb16(word), __sxtb16(word >> 8)};
    return {static_cast<int16x2_t>(word & 0x00FF00FF), static_cast<int16x2_t>(word >> 8 & 0x00FF00FF)};
  }

  static HWY_INLINE uint32_t word_at(const void* from) {
    uint32_t word = 0;
    __builtin_memcpy(&word, from, sizeof word);
    return word;
  }

  template <bool kNarrow>
  HWY_NOINLINE void add(ptrdiff_t first, ptrdiff_t end, const std::byte* codes) {
    for (int column = 0; column < kBlockColumns; column += 2) {
      int32_t own[kRows][2] = {};
      const std::byte* line = codes + 4 * column;
      for (ptrdiff_t k = first; k != end; k += 4) {
        const int shift = kNarrow ? (k - first) & 4 : 0;
        _Pragma("GCC unroll 4") for (int c = 0; c < 2; ++c) {
          const uint32_t word = word_at(line + 4 * c);
          const Quad weights = spread<!kNarrow>(kNarrow ? word >> shift & 0x0F0F0F0F : word);
          _Pragma("GCC unroll 4") for (int r = 0; r < kRows; ++r) {
            const Quad x = spread<kNarrow>(word_at(rows[r] + k));
            own[r][c] = __smlad(x.odd, weights.odd, __smlad(x.even, weights.even, own[r][c]));
          }
        }
        if (!kNarrow || shift != 0) line += kQuadBytes;
      }
      _Pragma("GCC unroll 4") for (int at = 0; at < 2 * kRows; ++at) sums[at / 2][column / kLanes]
          .raw[column % kLanes + at % 2] += own[at / 2][at % 2];
    }
  }

  HWY_INLINE void add_bytes(int64_t k, int64_t end, const std::byte*& codes, const std::byte*& /*flags*/) {
    add<false>(k, end, codes);
    codes += (end - k) * kBlockColumns;
  }
  HWY_INLINE void add_nibbles(int64_t k, int64_t count, const std::byte* codes) {
    add<true>(k, k + count, codes);
  }

  template <bool kNarrow>
  HWY_INLINE void settle(const std::byte* /*code_sums*/) {}
};

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
#endif

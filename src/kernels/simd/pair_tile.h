// The tile that multiplies unsigned bytes by signed ones in pairs, or with VNNI in fours.
#pragma once

#include <cstring>

#include "kernels/simd/byte_products.h"
#include "kernels/simd/integer_tile.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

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

template <bool kVnni, int kRows, int kBlocks>
struct PairTile : IntegerTile<kRows, kBlocks> {
  using Base = IntegerTile<kRows, kBlocks>;
  using Base::block_bytes, Base::kVectors, Base::rows, Base::sums;

  HWY_INLINE PairTile(const Strip& strip, int64_t row) : Base(strip, row) {}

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

  template <bool kNarrow>
  HWY_INLINE void settle(const std::byte* /*code_sums*/) {
    if constexpr (kNarrow && !kVnni) {
      TAPER_UNROLL for (auto& row : sums) { TAPER_UNROLL for (Ints& sum : row) sum = sum_of_halves(sum); }
    }
  }
};

template <int kRows, int kBlocks>
using PlainTile = PairTile<false, kRows, kBlocks>;
template <int kRows, int kBlocks>
using VnniTile = PairTile<true, kRows, kBlocks>;

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

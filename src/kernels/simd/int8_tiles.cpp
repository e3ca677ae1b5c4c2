#include "kernels/products/int8_tiles.h"

#include <cmath>
#include <cstring>

#include "kernels/simd/channels.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

// Four bytes in each lane, or their sum.
using Quads = hn::Vec<hn::ScalableTag<int32_t>>;

constexpr int kBlockVectors = kInt8BlockColumns / kLanes;
constexpr bool kMayHaveVnni = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

// Adds to each lane the products of its four bytes. Highway 1.0 has no such operation.
template <bool kVnni>
HWY_INLINE Quads add_products(Quads sums, Quads a, Quads b) {
  auto raw = sums.raw;
  // VNNI is written as assembly, so that the rest of the level does not need it.
#if HWY_TARGET == HWY_AVX3
  if constexpr (kVnni) {
    asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(a.raw), "v"(b.raw));
    return Quads{raw};
  }
  const __m512i turned =
      _mm512_mask_sub_epi8(b.raw, _mm512_movepi8_mask(a.raw), _mm512_setzero_si512(), b.raw);
  const __m512i pairs = _mm512_maddubs_epi16(_mm512_abs_epi8(a.raw), turned);
  return Quads{_mm512_add_epi32(raw, _mm512_madd_epi16(pairs, _mm512_set1_epi16(1)))};
#elif HWY_TARGET == HWY_AVX2
  if constexpr (kVnni) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(raw) : "x"(a.raw), "x"(b.raw));
    return Quads{raw};
  }
  const __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(a.raw), _mm256_sign_epi8(b.raw, a.raw));
  return Quads{_mm256_add_epi32(raw, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))};
#elif HWY_ARCH_X86
  const __m128i pairs = _mm_maddubs_epi16(_mm_abs_epi8(a.raw), _mm_sign_epi8(b.raw, a.raw));
  return Quads{_mm_add_epi32(raw, _mm_madd_epi16(pairs, _mm_set1_epi16(1)))};
#elif HWY_ARCH_ARM_A64
  const int8x16_t x = vreinterpretq_s8_s32(a.raw);
  const int8x16_t y = vreinterpretq_s8_s32(b.raw);
  return Quads(vpadalq_s16(raw, vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)), vmull_high_s8(x, y))));
#else
#error "this target has no int8 products"
#endif
}

template <class T>
HWY_INLINE T read_as(const int8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Scales a row's sums for `count` vectors of columns, and applies the epilogue up to its activation.
HWY_NOINLINE void finish_row(const Product& product, const Int8Rows& a, int64_t row, int64_t column,
                             const int32_t* sums, int64_t count) {
  const Epilogue epilogue = product.epilogue;
  const Floats row_scale = splat(read_as<float>(a.data + (row + 1) * a.stride - 4));
  float* const out = product.out + row * product.out_stride;
  const int64_t block_floats = int8_block_bytes(product.depth) / 4;
  const int64_t end = HWY_MIN(column + count * kLanes, product.columns);
  for (auto at = static_cast<uint64_t>(column); column < end;
       column += kLanes, at += kLanes, sums += kLanes) {
    const int64_t live = HWY_MIN(end - column, kLanes);
    const Floats scales = load(product.b + at / kInt8BlockColumns * block_floats + at % kInt8BlockColumns);
    Floats y = hn::Mul(hn::ConvertTo(kFloats, hn::Load(kInts, sums)), hn::Mul(scales, row_scale));
    y = finished(epilogue, y, row, column, live);
    live == kLanes ? store(y, out + at) : store_first(y, out + at, live);
  }
}

template <bool kVnni, int kRows, int kBlocks>
HWY_NOINLINE void multiply_int8_tile(const Product& product, const Int8Rows& a, int64_t row, int64_t column) {
  constexpr int kVectors = kBlocks * kBlockVectors;
  const int64_t block_words = int8_block_bytes(product.depth) / 4;
  const int32_t* b = reinterpret_cast<const int32_t*>(product.b) + column / kInt8BlockColumns * block_words +
                     kInt8BlockColumns;
  const auto vector_at = [&](int v) HWY_ATTR {
    return hn::LoadU(kInts, b + v / kBlockVectors * block_words + v % kBlockVectors * kLanes);
  };
  Quads sums[kRows][kVectors];
  TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
    TAPER_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = kVnni ? vector_at(v) : hn::Zero(kInts);
  }
  const int64_t stride = a.stride;
  const int8_t* quad = a.data + row * stride;
  const int8_t* const end = quad + product.depth;
  do {
    b += kInt8BlockColumns;
    Quads weights[kVectors];
    TAPER_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = vector_at(v);
    TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
      const Quads x = hn::Set(kInts, read_as<int32_t>(quad + r * stride));
      TAPER_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] =
          add_products<kVnni>(sums[r][v], x, weights[v]);
    }
    quad += 4;
  } while (quad < end);
  alignas(64) int32_t stored[kRows][kVectors * kLanes];
  TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
    TAPER_UNROLL for (int v = 0; v < kVectors; ++v) hn::Store(sums[r][v], kInts, stored[r] + v * kLanes);
  }
  for (int r = 0; r < kRows; ++r) finish_row(product, a, row + r, column, stored[r], kVectors);
}

template <bool kVnni, int kBlocks>
void multiply_int8_panel(const Product& product, const Int8Rows& a, const ProductBlock& block,
                         int64_t column) {
  // As many as leave registers for one row of weights and, without VNNI, for the steps of a product.
  constexpr int kRows = HWY_TARGET == HWY_SSSE3 ? 2 : kVnni ? 6 : 4;
  int64_t row = block.first_row;
  const int64_t end = row + block.rows;
  for (; row + kRows <= end; row += kRows) multiply_int8_tile<kVnni, kRows, kBlocks>(product, a, row, column);
  for (; row + 2 <= end; row += 2) multiply_int8_tile<kVnni, 2, kBlocks>(product, a, row, column);
  if (row < end) multiply_int8_tile<kVnni, 1, kBlocks>(product, a, row, column);
}

template <bool kVnni>
void multiply_int8_panels(const Product& product, const Int8Rows& a, const ProductBlock& block) {
  constexpr int kTallBlocks = HWY_TARGET == HWY_AVX3 ? 4 : 1;
  // One row needs more columns at a time to keep the multipliers busy.
  constexpr int kLoneBlocks = kLanes / 2;
  int64_t column = block.first_column;
  const int64_t end = column + round_up(block.columns, kInt8BlockColumns);
  for (; block.rows == 1 && column + kLoneBlocks * kInt8BlockColumns <= end;
       column += kLoneBlocks * kInt8BlockColumns)
    multiply_int8_tile<kVnni, 1, kLoneBlocks>(product, a, block.first_row, column);
  for (; column + kTallBlocks * kInt8BlockColumns <= end; column += kTallBlocks * kInt8BlockColumns)
    multiply_int8_panel<kVnni, kTallBlocks>(product, a, block, column);
  for (; column < end; column += kInt8BlockColumns) multiply_int8_panel<kVnni, 1>(product, a, block, column);
}

}  // namespace

void quantize_rows(const Product& product, int64_t first_row, int64_t rows, const Int8Rows& to) {
  const hn::Rebind<int8_t, hn::ScalableTag<int32_t>> bytes;
  const auto sign_bit = hn::Set(bytes, static_cast<int8_t>(to.vnni ? INT8_MIN : 0));
  const int64_t depth = product.depth;
  for (int64_t row = first_row; row < first_row + rows; ++row) {
    const float* const from = product.a + row * product.a_stride;
    const auto read = [&](int64_t k) HWY_ATTR {
      return k + kLanes <= depth ? load(from + k) : load_first(from + k, depth - k, splat(0));
    };
    // As integers, magnitudes keep their order, with infinity and NaN above all others.
    Quads largest = hn::Zero(kInts);
    for (int64_t k = 0; k < depth; k += kLanes)
      largest = hn::Max(largest, hn::BitCast(kInts, hn::Abs(read(k))));
    const Int8Scale scale = int8_scale(hn::GetLane(hn::BitCast(kFloats, hn::MaxOfLanes(kInts, largest))));
    int8_t* const out = to.data + row * to.stride;
    for (int64_t k = 0; k < depth; k += kLanes) {
      const Quads whole = hn::NearestInt(hn::Mul(read(k), splat(scale.inverse)));
      hn::StoreU(hn::Xor(hn::DemoteTo(bytes, whole), sign_bit), bytes, out + k);
    }
    std::memcpy(out + to.stride - 4, &scale.step, 4);
  }
}

void multiply_int8_block(const Product& product, const Int8Rows& a, const ProductBlock& block) {
  if constexpr (kMayHaveVnni) {
    if (a.vnni) return multiply_int8_panels<kMayHaveVnni>(product, a, block);
  }
  multiply_int8_panels<false>(product, a, block);
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

// Intel's AMX as a MatrixUnit. Tiles 0 to 3 hold sums, and the others operands.
#include "kernels/products/matrix_unit.h"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>

// Every processor with AMX has these.
#define TAPER_WITH_AMX [[gnu::target("avx512f,avx512bw,avx512bf16,bmi2")]]

namespace taper::kernels {
namespace {

struct alignas(64) TileShapes {
  uint8_t palette = 1;
  uint8_t unused[15]{};
  uint16_t line_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  uint8_t lines[16] = {16, 16, 16, 16, 16, 16, 16, 16};
};
constexpr TileShapes kWholeTiles;

// GCC 12's intrinsics for tiles do not say which memory they touch.
void enter_amx(UnitSettings& found) {
  asm volatile("sttilecfg %0" : "=m"(found));
  asm volatile("ldtilecfg %0" : : "m"(kWholeTiles));
}

// The settings of a unit that nobody uses are zeros, and loading those releases it.
void leave_amx(const UnitSettings& found) { asm volatile("ldtilecfg %0" : : "m"(found)); }

template <int kTile>
void load_tile(const std::byte* from, int64_t stride) {
  asm volatile("tileloadd (%0,%1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTile) : "memory");
}

// For what should not push the other operand out of L1.
template <int kTile>
void stream_tile(const std::byte* from, int64_t stride) {
  asm volatile("tileloaddt1 (%0,%1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTile) : "memory");
}

template <int kTile>
void store_tile(std::byte* to, int64_t stride) {  // NOLINT(readability-non-const-parameter)
  asm volatile("tilestored %%tmm%c2, (%0,%1)" : : "r"(to), "r"(stride), "i"(kTile) : "memory");
}

template <int kTile>
void start_sums(const std::byte* from, const UnitProduct& product) {
  if (product.accumulates) return load_tile<kTile>(from, product.sums_stride);
  asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
}

template <bool kOfBytes, int kSums, int kA, int kB>
void add_tile_product() {
  if constexpr (kOfBytes) {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kA), "i"(kB));
  } else {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kA), "i"(kB));
  }
}

// One tile by four. Tiles are not renamed, so those of `b` take turns, or each load would wait for a product.
template <bool kOfBytes>
void multiply_flat(const UnitProduct& product, int64_t column) {
  std::byte* const sums = product.sums + 4 * column;
  const int64_t block = product.block_stride;
  const int64_t a_stride = product.rows == 1 ? 0 : product.a_stride;
  start_sums<0>(sums, product);
  start_sums<1>(sums + kUnitLineBytes, product);
  start_sums<2>(sums + 2 * kUnitLineBytes, product);
  start_sums<3>(sums + 3 * kUnitLineBytes, product);
  const std::byte* b = product.b + column / kUnitWords * block;
  for (const int64_t start : std::span(product.segment_offsets, product.segments)) {
    const int64_t end = start + product.steps * kUnitLineBytes;
    for (int64_t k = start; k != end; k += kUnitLineBytes, b += kUnitLines * product.b_stride) {
      stream_tile<5>(b, product.b_stride);
      stream_tile<6>(b + block, product.b_stride);
      load_tile<4>(product.a[0] + k, a_stride);
      add_tile_product<kOfBytes, 0, 4, 5>();
      stream_tile<7>(b + 2 * block, product.b_stride);
      add_tile_product<kOfBytes, 1, 4, 6>();
      stream_tile<5>(b + 3 * block, product.b_stride);
      add_tile_product<kOfBytes, 2, 4, 7>();
      add_tile_product<kOfBytes, 3, 4, 5>();
    }
  }
  store_tile<0>(sums, product.sums_stride);
  store_tile<1>(sums + kUnitLineBytes, product.sums_stride);
  store_tile<2>(sums + 2 * kUnitLineBytes, product.sums_stride);
  store_tile<3>(sums + 3 * kUnitLineBytes, product.sums_stride);
}

// Two tiles by two where there are as many, so that each load serves two products.
template <bool kOfBytes>
void multiply_on_amx(const UnitProduct& given) {
  const UnitProduct product = given;
  const int64_t steps = product.segments * product.steps * ceil_div(product.columns, 2 * kUnitWords);
  const int64_t fetched =
      product.ahead.bytes == 0 ? 0 : ceil_div(product.ahead.bytes, std::max<int64_t>(steps, 1));
  uintptr_t next = product.ahead.address;
  uintptr_t due = next;
  const bool is_tall = product.rows > kUnitLines;
  int64_t column = 0;
  for (; !is_tall && product.columns - column > 3 * kUnitWords; column += 4 * kUnitWords)
    multiply_flat<kOfBytes>(product, column);
  for (; column < product.columns; column += 2 * kUnitWords) {
    const bool is_wide = product.columns - column > kUnitWords;
    std::byte* const upper = product.sums + 4 * column;
    std::byte* const lower = upper + kUnitLines * product.sums_stride;
    start_sums<0>(upper, product);
    if (is_wide) start_sums<1>(upper + kUnitLineBytes, product);
    if (is_tall) start_sums<2>(lower, product);
    if (is_tall && is_wide) start_sums<3>(lower + kUnitLineBytes, product);
    const std::byte* b = product.b + column / kUnitWords * product.block_stride;
    for (const int64_t start : std::span(product.segment_offsets, product.segments)) {
      const int64_t end = start + product.steps * kUnitLineBytes;
      for (int64_t k = start; k != end; k += kUnitLineBytes, b += kUnitLines * product.b_stride) {
        load_tile<4>(product.a[0] + k, product.a_stride);
        stream_tile<6>(b, product.b_stride);
        add_tile_product<kOfBytes, 0, 4, 6>();
        if (is_wide) {
          stream_tile<7>(b + product.block_stride, product.b_stride);
          add_tile_product<kOfBytes, 1, 4, 7>();
        }
        if (is_tall) {
          load_tile<5>(product.a[1] + k, product.a_stride);
          add_tile_product<kOfBytes, 2, 5, 6>();
          if (is_wide) add_tile_product<kOfBytes, 3, 5, 7>();
        }
        for (due += fetched; next < due; next += kUnitLineBytes)
          __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);  // NOLINT(performance-no-int-to-ptr)
      }
    }
    store_tile<0>(upper, product.sums_stride);
    if (is_wide) store_tile<1>(upper + kUnitLineBytes, product.sums_stride);
    if (is_tall) store_tile<2>(lower, product.sums_stride);
    if (is_tall && is_wide) store_tile<3>(lower + kUnitLineBytes, product.sums_stride);
  }
}

// Each makes a line of its elements, with zeros where `live` has no bit.
struct LineOfBytes {
  using Element = uint8_t;
  static constexpr int64_t kCount = 64;
  TAPER_WITH_AMX static __m512i read(const uint8_t* from, uint64_t live) {
    return _mm512_maskz_loadu_epi8(live, from);
  }
};

struct LineOfPairs {
  using Element = float;
  static constexpr int64_t kCount = 32;
  TAPER_WITH_AMX static __m512i read(const float* from, uint64_t live) {
    const __m512 low = _mm512_maskz_loadu_ps(static_cast<__mmask16>(live), from);
    const __m512 high = _mm512_maskz_loadu_ps(static_cast<__mmask16>(live >> 16), from + 16);
    return reinterpret_cast<__m512i>(_mm512_cvtne2ps_pbh(high, low));
  }
};

// A run's last line ends in zeros, which the next run overwrites.
template <class Line>
TAPER_WITH_AMX void gather_lines(const RowRuns& runs, int64_t first, int64_t count, float* to,
                                 int64_t to_stride) {
  constexpr int64_t kBytesEach = kUnitLineBytes / Line::kCount;
  const RowRuns from = runs;
  const int64_t whole = from.run & -Line::kCount;
  const uint64_t rest = _bzhi_u64(~uint64_t{0}, from.run - whole);
  for (int64_t row = first; row < first + count; ++row, to += to_stride) {
    const auto* const start = static_cast<const typename Line::Element*>(from.data) + from.start(row);
    auto* next = reinterpret_cast<std::byte*>(to);
    if (rest != 0)
      _mm512_storeu_si512(next + (from.segments * from.run * kBytesEach & -kUnitLineBytes),
                          _mm512_setzero_si512());
    for (int64_t segment = 0; segment < from.segments; ++segment, next += from.run * kBytesEach) {
      const auto* const run = start + from.segment_offsets[segment];
      for (int64_t k = 0; k < whole; k += Line::kCount)
        _mm512_storeu_si512(next + k * kBytesEach, Line::read(run + k, ~uint64_t{0}));
      if (rest != 0) _mm512_storeu_si512(next + whole * kBytesEach, Line::read(run + whole, rest));
    }
  }
}

void gather_for_amx(const RowRuns& from, int64_t first, int64_t count, float* to, int64_t to_stride) {
  (from.has_floats ? gather_lines<LineOfPairs> : gather_lines<LineOfBytes>)(from, first, count, to,
                                                                            to_stride);
}

}  // namespace

constinit const MatrixUnit kAmx = {enter_amx, leave_amx, gather_for_amx, multiply_on_amx<true>,
                                   multiply_on_amx<false>};

}  // namespace taper::kernels

#endif

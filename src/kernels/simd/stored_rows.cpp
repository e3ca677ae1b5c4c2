#include "kernels/products/stored_rows.h"

#include <cstring>

#include "kernels/quantized/integer_tiles.h"
#include "kernels/simd/arm_instructions.h"
#include "kernels/simd/byte_products.h"
#include "kernels/simd/halves.h"
#include "kernels/simd/lane_rows.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

// Each of these says how vector `v` of a step along a row is read, and what element `at` of each lane's word
// is.

struct Float32 {
  static constexpr int kBits = 32;
  static HWY_INLINE Floats read(const std::byte* step, int v) {
    return load(reinterpret_cast<const float*>(step) + v * kLanes);
  }
  static HWY_INLINE Floats element(Ints words, int /*at*/) { return hn::BitCast(kFloats, words); }
};

HWY_INLINE Halves halves_at(const std::byte* step, int v) {
  return hn::LoadU(kHalves, reinterpret_cast<const int16_t*>(step) + v * kLanes);
}

struct Float16 {
  static constexpr int kBits = 16;
  static HWY_INLINE Floats read(const std::byte* step, int v) { return widen_float16(halves_at(step, v)); }
  static HWY_INLINE Floats element(Ints words, int at) {
    return widen_float16(
        hn::DemoteTo(kHalves, hn::ShiftRight<16>(at == 0 ? hn::ShiftLeft<16>(words) : words)));
  }
};

struct BFloat16 {
  static constexpr int kBits = 16;
  static HWY_INLINE Floats read(const std::byte* step, int v) { return widen_bfloat16(halves_at(step, v)); }
  static HWY_INLINE Floats element(Ints words, int at) {
    return hn::BitCast(kFloats, at == 0 ? hn::ShiftLeft<16>(words) : hn::And(words, word(-0x10000)));
  }
};

struct Int8 {
  static constexpr int kBits = 8;
  static HWY_INLINE Floats read(const std::byte* step, int v) {
    const hn::Rebind<int8_t, WholeTag> codes;
    return hn::ConvertTo(
        kFloats, hn::PromoteTo(kInts, hn::LoadU(codes, reinterpret_cast<const int8_t*>(step) + v * kLanes)));
  }
  static HWY_INLINE Floats element(Ints words, int at) {
    return hn::ConvertTo(kFloats, hn::ShiftRight<24>(hn::ShiftLeftSame(words, 24 - 8 * at)));
  }
};

template <class Stored>
constexpr bool kIsScaled = Stored::kBits <= 8;

constexpr int kDotColumns = 4;
constexpr int kDotRows = 3;

template <class D>
HWY_INLINE hn::Vec128<float> sum_of_quads(D /*d*/, hn::Vec<D> x) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return x;
  } else {
    const hn::Half<D> half;
    return sum_of_quads(half, hn::Add(hn::LowerHalf(half, x), hn::UpperHalf(half, x)));
  }
}

// Takes rows of b four at a time, from four places far apart: the processor fetches several long runs from
// memory much faster than one. Rows past the end repeat the last.
template <int kRows>
class DotColumns {
 public:
  HWY_INLINE DotColumns(const Product& product, const StoredRows& b, int64_t turn) {
    TAPER_UNROLL for (int c = 0; c < kDotColumns; ++c) {
      columns_[c] = HWY_MIN(c * turns(product) + turn, product.columns - 1);
      rows[c] = b.from(columns_[c]);
      TAPER_UNROLL for (int r = 0; r < kRows; ++r) sums[r][c] = splat(0);
    }
  }

  static int64_t turns(const Product& product) { return (product.columns + kDotColumns - 1) / kDotColumns; }

  HWY_INLINE const std::byte* fetch(int c, int64_t offset) const {
    constexpr int64_t kAheadBytes = 512;
    prefetch_to_l1(reinterpret_cast<uintptr_t>(rows[c].data) + offset + kAheadBytes);
    return rows[c].data + offset;
  }

  HWY_INLINE void store(int r, float* out) const {
    const auto folded = [](Floats a, Floats b) HWY_ATTR {
      return hn::Add(hn::InterleaveLower(kFloats, a, b), hn::InterleaveUpper(kFloats, a, b));
    };
    float totals[kDotColumns];
    hn::StoreU(sum_of_quads(kFloats, folded(folded(sums[r][0], sums[r][2]), folded(sums[r][1], sums[r][3]))),
               hn::Full128<float>(), totals);
    TAPER_UNROLL for (int c = 0; c < kDotColumns; ++c) out[columns_[c]] = totals[c];
  }

  StoredRows rows[kDotColumns];
  Floats sums[kRows][kDotColumns];

 private:
  int64_t columns_[kDotColumns];
};

// Rows of `a` past the end repeat the last.
template <class Stored, int kRows>
HWY_NOINLINE void take_dots(const Product& product, int64_t first_row, const StoredRows& b) {
  const int64_t rows = HWY_MIN(product.rows - first_row, kRows);
  const float* a[kRows];
  TAPER_UNROLL for (int r = 0; r < kRows; ++r) a[r] =
      product.a + (first_row + HWY_MIN(r, rows - 1)) * product.a_stride;
  for (int64_t turn = 0; turn < DotColumns<kRows>::turns(product); ++turn) {
    DotColumns<kRows> tile(product, b, turn);
    for (int64_t k = 0; k < product.depth; k += kStoredStep) {
      TAPER_UNROLL for (int c = 0; c < kDotColumns; ++c) {
        const std::byte* const step = tile.fetch(c, k * (Stored::kBits / 8));
        TAPER_UNROLL for (int v = 0; v < kStoredStep / kLanes; ++v) {
          const Floats weights = Stored::read(step, v);
          TAPER_UNROLL for (int r = 0; r < kRows; ++r) tile.sums[r][c] =
              hn::MulAdd(weights, load(a[r] + k + v * kLanes), tile.sums[r][c]);
        }
      }
    }
    TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
      if (r < rows) tile.store(r, product.out + (first_row + r) * product.out_stride);
    }
  }
}

template <class Stored>
void float_dots(const Cpu& /*cpu*/, const Product& product, const StoredRows& b) {
  int64_t row = 0;
  for (; row + 1 < product.rows; row += kDotRows) take_dots<Stored, kDotRows>(product, row, b);
  if (row < product.rows) take_dots<Stored, 1>(product, row, b);
}

// add_steps(tile, a) adds up the products with one row of `a`.
template <class AddSteps>
HWY_INLINE void row_by_row(const Product& product, const StoredRows& b, const AddSteps& add_steps) {
  for (int64_t row = 0; row < product.rows; ++row) {
    for (int64_t turn = 0; turn < DotColumns<1>::turns(product); ++turn) {
      DotColumns<1> tile(product, b, turn);
      add_steps(tile, product.a + row * product.a_stride);
      tile.store(0, product.out + row * product.out_stride);
    }
  }
}

#if HWY_ARCH_ARM_A64
bool are_float16s(const float* values, int64_t count) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const Floats x = load(values + at);
    if (!hn::AllTrue(kFloats, hn::Eq(x, widen_float16(narrow_to_float16(x))))) return false;
  }
  return true;
}

// A float16 model's activations are float16s too, so the weights need no widening.
void float16_dots(const Cpu& cpu, const Product& product, const StoredRows& b) {
  if (!cpu.uses_any(cpu::kArmFloat16) || product.rows > 1 || !are_float16s(product.a, product.depth))
    return float_dots<Float16>(cpu, product, b);
  row_by_row(product, b, [&](DotColumns<1>& tile, const float* a) HWY_ATTR {
    Floats low[kDotColumns] = {splat(0), splat(0), splat(0), splat(0)};
    Floats high[kDotColumns] = {splat(0), splat(0), splat(0), splat(0)};
    for (int64_t k = 0; k < product.depth; k += 2 * kLanes) {
      const Ints x = hn::BitCast(kInts, hn::Combine(kShorts, narrow_to_float16(load(a + k + kLanes)),
                                                    narrow_to_float16(load(a + k))));
      TAPER_UNROLL for (int c = 0; c < kDotColumns; ++c) {
        const Ints weights = hn::LoadU(kInts, reinterpret_cast<const int32_t*>(tile.fetch(c, 2 * k)));
        low[c] = add_float16_products<false>(low[c], weights, x);
        high[c] = add_float16_products<true>(high[c], weights, x);
      }
    }
    TAPER_UNROLL for (int c = 0; c < kDotColumns; ++c) tile.sums[0][c] = hn::Add(low[c], high[c]);
  });
}
#else
constexpr auto float16_dots = float_dots<Float16>;  // NOLINT(readability-identifier-naming)
#endif

void int8_dots(const Cpu& /*cpu*/, const Product& product, const StoredRows& b) {
  const int64_t groups = product.depth / kStoredGroup;
  row_by_row(product, b, [&](DotColumns<1>& tile, const float* a) HWY_ATTR {
    for (int64_t group = 0; group < groups; ++group, a += kStoredGroup) {
      TAPER_UNROLL for (int c = 0; c < kDotColumns; ++c) {
        const std::byte* const codes = tile.fetch(c, group * kStoredGroup);
        Floats sum = hn::Mul(Int8::read(codes, 0), load(a));
        TAPER_UNROLL for (int v = 1; v < kStoredGroup / kLanes; ++v) sum =
            hn::MulAdd(Int8::read(codes, v), load(a + v * kLanes), sum);
        const auto scale = hn::Set(hn::Repartition<uint16_t, WholeTag>(), tile.rows[c].scales[group]);
        tile.sums[0][c] = hn::MulAdd(sum, BFloat16::element(hn::BitCast(kInts, scale), 1), tile.sums[0][c]);
      }
    }
  });
}

// Each 16 bytes of a vector of codes are a group.
constexpr int64_t kGroupsInVector = kLanes / 4;

// A last vector that would pass the end of the row starts earlier instead.
constexpr int64_t first_group_of(int64_t next, int64_t groups) {
  return HWY_MIN(next, groups - kGroupsInVector);
}

// What meets one vector of codes.
struct Int4Step {
  uint8_t bytes[2][kLanes * 4];  // signed, for the low nibbles and for the high ones
  int32_t offsets[kLanes];       // make up for the 8 that is added to each code
  float scales[kLanes];
};

// `start`, plus the products of a vector of codes with the bytes for its low and its high nibbles.
template <bool kByDots>
HWY_INLINE Ints add_nibble_products(Ints start, Ints codes, Ints for_low, Ints for_high) {
  const Ints low = hn::And(codes, word(0x0F0F0F0F));
#if HWY_ARCH_ARM_A64
  if constexpr (kByDots) return add_dots(add_dots(start, low, for_low), high_nibbles(codes), for_high);
#endif
  const Ints high = hn::And(hn::ShiftRight<4>(codes), word(0x0F0F0F0F));
  const auto pairs =
      hn::Add(hn::BitCast(kShorts, pair_sums(low, for_low)), hn::BitCast(kShorts, pair_sums(high, for_high)));
  return hn::Add(sum_of_halves(hn::BitCast(kInts, pairs)), start);
}

template <bool kByDots = false>
void int4_dots(const Cpu& cpu, const Product& product, const StoredRows& b) {
  if constexpr (HWY_ARCH_ARM_A64 && !kByDots) {
    if (cpu.uses_any(cpu::kArmDots)) return int4_dots<true>(cpu, product, b);
  }
  using ScaleBits = hwy::UnsignedFromSize<2 * kGroupsInVector>;
  const int64_t groups = product.depth / kStoredGroup;
  // Puts each group's scale into the upper halves of its lanes.
  const Ints spread =
      hn::Add(word(0x01008080), hn::Mul(hn::ShiftRight<2>(hn::Iota(kInts, 0)), word(0x02020000)));
  row_by_row(product, b, [&](DotColumns<1>& tile, const float* a) HWY_ATTR {
    const auto* step = reinterpret_cast<const Int4Step*>(a);
    for (int64_t next = 0; next < groups; next += kGroupsInVector, ++step) {
      const int64_t group = first_group_of(next, groups);
      const auto words_at = [](const void* from)
                                HWY_ATTR { return hn::LoadU(kInts, static_cast<const int32_t*>(from)); };
      TAPER_UNROLL for (int c = 0; c < kDotColumns; ++c) {
        const Ints codes = words_at(tile.fetch(c, group * (kStoredGroup / 2)));
        const Floats sums = hn::ConvertTo(
            kFloats, add_nibble_products<kByDots>(words_at(step->offsets), codes, words_at(step->bytes[0]),
                                                  words_at(step->bytes[1])));
        ScaleBits bits = 0;
        std::memcpy(&bits, tile.rows[c].scales + group, sizeof bits);
        const Ints all = hn::BitCast(kInts, hn::Set(hn::Repartition<ScaleBits, WholeTag>(), bits));
        const Floats scales = hn::BitCast(kFloats, hn::TableLookupBytesOr0(all, spread));
        tile.sums[0][c] = hn::MulAdd(sums, hn::Mul(scales, load(step->scales)), tile.sums[0][c]);
      }
    }
  });
}

template <class Stored>
void widen(const StoredRows& b, int64_t columns, int64_t first, int64_t depth, float* panel) {
  constexpr int kInWord = 32 / Stored::kBits;
  const int64_t width = (columns + kLanes - 1) & -kLanes;
  for (int64_t column = 0; column < columns; column += kLanes) {
    const LaneRows rows(b, column, columns);
    float* to = panel + column;
    Floats scales = splat(1);
    for (int64_t k = first; k < first + depth; k += 4 * kInWord) {
      if (kIsScaled<Stored> && (k & (kStoredGroup - 1)) == 0) scales = rows.scales(k / kStoredGroup);
      Ints words[4];
      rows.read(k * (Stored::kBits / 8), words);
      TAPER_UNROLL for (int at = 0; at < 4 * kInWord; ++at, to += width) {
        const Floats element = Stored::element(words[at / kInWord], at % kInWord);
        store(kIsScaled<Stored> ? hn::Mul(element, scales) : element, to);
      }
    }
  }
}

}  // namespace

constinit const RowRoutines float32_rows = {2 * kDotRows, float_dots<Float32>, widen<Float32>};
constinit const RowRoutines float16_rows = {2 * kDotRows, float16_dots, widen<Float16>};
constinit const RowRoutines bfloat16_rows = {2 * kDotRows, float_dots<BFloat16>, widen<BFloat16>};
constinit const RowRoutines int8_rows = {3, int8_dots, widen<Int8>};
constinit const RowRoutines int4_rows = {3, int4_dots<>, nullptr};

void arrange_for_int4(const uint8_t* bytes, const RowCoding* codings, int64_t groups, float* to) {
  constexpr int64_t kHalf = kStoredGroup / 2;
  auto* step = reinterpret_cast<Int4Step*>(to);
  for (int64_t next = 0; next < groups; next += kGroupsInVector, ++step) {
    *step = {};
    const int64_t first = first_group_of(next, groups);
    for (int64_t group = next; group < first + kGroupsInVector; ++group) {
      const int64_t at = group - first;
      std::memcpy(step->bytes[0] + at * kHalf, bytes + group * kStoredGroup, kHalf);
      std::memcpy(step->bytes[1] + at * kHalf, bytes + group * kStoredGroup + kHalf, kHalf);
      step->offsets[4 * at] = -8 * codings[group].sum;
      for (int64_t lane = 0; lane < 4; ++lane) step->scales[4 * at + lane] = codings[group].scale;
    }
  }
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

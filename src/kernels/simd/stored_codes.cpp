// Many rows times stored codes, in integers.
#include <cstring>

#include "kernels/quantized/integer_tiles.h"
#include "kernels/simd/byte_products.h"
#include "kernels/simd/lane_rows.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

constexpr int kShortRows = 4;
constexpr int kShortVectors = 2;
constexpr int64_t kGroupPairs = kStoredGroup / 2;

// For a stretch of the depth. Of each four codes, the first and the third are a pair, and then the others.
struct ShortPanel {
  static constexpr int64_t kGroups = 8;

  alignas(sizeof(Floats)) float scales[kGroups][kShortVectors][kLanes];
  alignas(sizeof(Ints)) int32_t pairs[kGroups][kGroupPairs][kShortVectors][kLanes];
};

void fill_panel(const LaneRows& rows, int v, int64_t first_group, int64_t groups, ShortPanel& panel) {
  for (int64_t group = 0; group < groups; ++group) {
    store(rows.scales(first_group + group), panel.scales[group][v]);
    TAPER_UNROLL for (int half = 0; half < 2; ++half) {
      Ints quads[4];
      rows.read((first_group + group) * kStoredGroup + half * 16, quads);
      TAPER_UNROLL for (int at = 0; at < 4; ++at) {
        const auto bytes = hn::BitCast(kShorts, quads[at]);
        auto* const pairs = &panel.pairs[group][8 * half + 2 * at];
        hn::Store(hn::BitCast(kInts, hn::ShiftRight<8>(hn::ShiftLeft<8>(bytes))), kInts, pairs[0][v]);
        hn::Store(hn::BitCast(kInts, hn::ShiftRight<8>(bytes)), kInts, pairs[1][v]);
      }
    }
  }
}

// Each lane's products of pairs of 16-bit halves. NEON sums a pair's two apart, and joins them only at the
// end.
struct PairSums {
#if HWY_ARCH_ARM_A64
  HWY_INLINE PairSums() : low(hn::Zero(kInts)), high(low) {}
  HWY_INLINE void add(Ints a, Ints b) {
    const int16x8_t x = vreinterpretq_s16_s32(a.raw);
    const int16x8_t y = vreinterpretq_s16_s32(b.raw);
    low.raw = vmlal_s16(low.raw, vget_low_s16(x), vget_low_s16(y));
    high.raw = vmlal_high_s16(high.raw, x, y);
  }
  HWY_INLINE Ints total() const { return Ints(vpaddq_s32(low.raw, high.raw)); }

  Ints low;
  Ints high;
#else
  HWY_INLINE PairSums() : all(hn::Zero(kInts)) {}
  HWY_INLINE void add(Ints a, Ints b) { all = add_in_place<32>(all, half_products(a, b)); }
  HWY_INLINE Ints total() const { return all; }

  Ints all;
#endif
};

// Adds to the totals of kShortRows rows.
HWY_NOINLINE void add_short_tile(const ShortPanel& panel, int64_t groups, const float* const* rows,
                                 int64_t word, Floats* totals, uintptr_t& ahead, int64_t ahead_step) {
  uintptr_t next = ahead;
  for (int64_t group = 0; group < groups; ++group) {
    PairSums sums[kShortRows][kShortVectors];
    _Pragma("GCC unroll 4") for (int64_t pair = 0; pair < kGroupPairs; ++pair, ++word, next += ahead_step) {
      prefetch_to_l2(next);
      TAPER_UNROLL for (int r = 0; r < kShortRows; ++r) {
        const Ints x = hn::BitCast(kInts, splat(rows[r][word]));
        TAPER_UNROLL for (int v = 0; v < kShortVectors; ++v) sums[r][v].add(
            x, hn::Load(kInts, panel.pairs[group][pair][v]));
      }
    }
    TAPER_UNROLL for (int at = 0; at < kShortRows * kShortVectors; ++at) {
      totals[at] = hn::MulAdd(hn::ConvertTo(kFloats, sums[at / kShortVectors][at % kShortVectors].total()),
                              load(panel.scales[group][at % kShortVectors]), totals[at]);
    }
  }
  ahead = next;
}

}  // namespace

void round_to_shorts(const float* row, int64_t depth, float* to) {
  Ints largest = hn::Zero(kInts);
  for (int64_t k = 0; k < depth; k += kLanes)
    largest = hn::Max(largest, hn::BitCast(kInts, hn::Abs(load(row + k))));
  const ByteStep step = byte_step(hn::GetLane(hn::BitCast(kFloats, hn::MaxOfLanes(kInts, largest))) / 32767);
  for (int64_t k = 0; k < depth; k += kLanes) {
    const Floats steps = step.inverse == 0 ? splat(0) : hn::Mul(load(row + k), splat(step.inverse));
    const Ints whole = nearest_small(steps);
    // In the order of the panel's pairs.
    const Ints swapped = hn::InterleaveLower(kInts, whole, hn::Shuffle1032(whole));
    hn::StoreU(hn::DemoteTo(kHalves, swapped), kHalves, reinterpret_cast<int16_t*>(to) + k);
  }
  to[depth / 2] = step.size;
}

void multiply_shorts(const Product& product, const StoredRows& b) {
  constexpr int64_t kWidth = kShortVectors * kLanes;
  const int64_t groups = product.depth / kStoredGroup;
  const int64_t tiles = (product.rows + kShortRows - 1) / kShortRows;
  ShortPanel panel;
  Floats totals[kMaxBlockRows * kShortVectors];
  for (int64_t column = 0; column < product.columns; column += kWidth) {
    for (int64_t at = 0; at < tiles * kShortRows * kShortVectors; ++at) totals[at] = splat(0);
    uintptr_t ahead = reinterpret_cast<uintptr_t>(b.from(column).data) + kWidth * b.stride;
    for (int64_t first = 0; first < groups; first += ShortPanel::kGroups) {
      const int64_t count = HWY_MIN(groups - first, ShortPanel::kGroups);
      for (int v = 0; v < kShortVectors; ++v)
        fill_panel({b, column + v * kLanes, product.columns}, v, first, count, panel);
      for (int64_t tile = 0; tile < tiles; ++tile) {
        const float* rows[kShortRows];
        TAPER_UNROLL for (int r = 0; r < kShortRows; ++r) rows[r] =
            product.a + HWY_MIN(tile * kShortRows + r, product.rows - 1) * product.a_stride;
        add_short_tile(panel, count, rows, first * kGroupPairs, totals + tile * kShortRows * kShortVectors,
                       ahead, (2 * kWidth + tiles - 1) / tiles);
      }
    }
    for (int64_t row = 0; row < product.rows; ++row) {
      const Floats step = splat(product.a[row * product.a_stride + product.depth / 2]);
      for (int64_t at = column; at < HWY_MIN(column + kWidth, product.columns); at += kLanes) {
        const Floats sums = hn::Mul(totals[row * kShortVectors + (at - column) / kLanes], step);
        const int64_t live = HWY_MIN(product.columns - at, kLanes);
        float* const out = product.out + row * product.out_stride + at;
        const Floats result = finished(product.epilogue, sums, row, at, live);
        live == kLanes ? store(result, out) : store_first(result, out, live);
      }
    }
  }
}

void pack_int4_block(const StoredRows& b, int64_t columns, const IntegerMatrix& matrix, std::byte* block) {
  const Ints low = word(0x0F0F0F0F);
  for (int64_t lane = 0; lane < kBlockColumns; lane += kLanes) {
    const LaneRows rows(b, lane, columns);
    std::byte* group = block;
    // Rows are too short for the CPU to see them coming, so each block fetches the one after the next.
    uintptr_t ahead = reinterpret_cast<uintptr_t>(b.data) + (2 * kBlockColumns + lane) * b.stride;
    for (int64_t at = 0; at < matrix.groups; ++at, group += matrix.group_bytes) {
      TAPER_UNROLL for (int line = 0; line < kLanes / 4; ++line, ahead += kAlignment) prefetch_to_l2(ahead);
      rows.copy_scales(at, reinterpret_cast<int16_t*>(group) + lane);
      Ints words[4];
      rows.read(at * (kStoredGroup / 2), words);
      int32_t* const lines = reinterpret_cast<int32_t*>(group + matrix.codes_offset) + lane;
      TAPER_UNROLL for (int64_t half = 0; half < 2; ++half) {
        const Ints first = words[2 * half];
        const Ints second = words[2 * half + 1];
        hn::StoreU(hn::Or(hn::And(low, first), hn::AndNot(low, hn::ShiftLeft<4>(second))), kInts,
                   lines + half * kBlockColumns);
        hn::StoreU(hn::Or(hn::And(low, hn::ShiftRight<4>(first)), hn::AndNot(low, second)), kInts,
                   lines + (2 + half) * kBlockColumns);
      }
    }
  }
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

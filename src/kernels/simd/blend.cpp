#include "kernels/images/blend.h"

#include "kernels/simd/bytes.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

// Each reads `live` elements, which are a whole vector unless kPart.
struct FloatTerms {
  using Element = float;
  using Weight = float;

  static HWY_INLINE Floats start(int /*shift*/) { return splat(0); }

  template <bool kPart>
  static HWY_INLINE Floats add(Floats sum, float weight, const float* from, int64_t live) {
    return hn::MulAdd(splat(weight), kPart ? load_first(from, live, splat(0)) : load(from), sum);
  }

  template <bool kPart>
  static HWY_INLINE void finish(Floats sum, int /*shift*/, float* to, int64_t live) {
    kPart ? store_first(sum, to, live) : store(sum, to);
  }
};

struct ByteTerms {
  using Element = uint8_t;
  using Weight = int64_t;

  static HWY_INLINE Ints start(int shift) { return hn::Set(kInts, (1 << shift) >> 1); }

  template <bool kPart>
  static HWY_INLINE Ints add(Ints sum, int64_t weight, const uint8_t* from, int64_t live) {
    const Ints bytes = kPart ? hn::ConvertTo(kInts, load_first_bytes(from, live))
                             : hn::PromoteTo(kInts, hn::LoadU(kBytes, from));
    return hn::Add(sum, hn::Mul(bytes, hn::Set(kInts, static_cast<int32_t>(weight))));
  }

  template <bool kPart>
  static HWY_INLINE void finish(Ints sum, int shift, uint8_t* to, int64_t live) {
    sum = hn::ShiftRightSame(sum, shift);
    kPart ? store_first_bytes(sum, to, live) : store_bytes(sum, to);
  }
};

template <class Terms, int kVectors, bool kPart>
HWY_INLINE void blend_vectors(const Blend& blend, int64_t output, int64_t at) {
  using Element = typename Terms::Element;
  const int64_t* const taps = blend.taps + output * blend.count;
  const auto* const weights =
      static_cast<const typename Terms::Weight*>(blend.weights) + output * blend.count;
  const int64_t live = HWY_MIN(blend.width - at, kLanes);
  decltype(Terms::start(0)) sums[kVectors];
  TAPER_UNROLL for (auto& sum : sums) sum = Terms::start(blend.shift);
  for (int64_t tap = 0; tap < blend.count; ++tap) {
    if (taps[tap] < 0) continue;
    const auto* const from =
        reinterpret_cast<const Element*>(blend.source + (taps[tap] - blend.origin) * blend.source_step) + at;
    TAPER_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[v] = Terms::template add<kPart>(sums[v], weights[tap], from + v * kLanes, live);
    }
  }
  auto* const to = reinterpret_cast<Element*>(blend.out + output * blend.out_step) + at;
  TAPER_UNROLL for (int v = 0; v < kVectors; ++v) {
    Terms::template finish<kPart>(sums[v], blend.shift, to + v * kLanes, live);
  }
}

template <class Terms>
HWY_INLINE void blend_runs(const Blend blend) {  // a copy, which no store can change
  for (int64_t output = 0; output < blend.outputs; ++output) {
    int64_t at = 0;
    for (; at + 4 * kLanes <= blend.width; at += 4 * kLanes)
      blend_vectors<Terms, 4, false>(blend, output, at);
    for (; at + kLanes <= blend.width; at += kLanes) blend_vectors<Terms, 1, false>(blend, output, at);
    if (at < blend.width) blend_vectors<Terms, 1, true>(blend, output, at);
  }
}

}  // namespace

void blend_floats(const Blend& blend) { blend_runs<FloatTerms>(blend); }
void blend_bytes(const Blend& blend) { blend_runs<ByteTerms>(blend); }

// Four perfect shuffles transpose a square. The last square of a side overlaps its neighbour.
void transpose_bytes(const std::byte* from, int64_t from_step, int64_t rows, int64_t columns, std::byte* to,
                     int64_t to_step) {
  constexpr int kSide = kTransposedBytes;
  const hn::Full128<uint8_t> d;
  for (int64_t next_row = 0; next_row < rows; next_row += kSide) {
    const int64_t row = HWY_MIN(next_row, rows - kSide);
    for (int64_t next_column = 0; next_column < columns; next_column += kSide) {
      const int64_t column = HWY_MIN(next_column, columns - kSide);
      hn::Vec128<uint8_t> lines[kSide];
      const auto* source = reinterpret_cast<const uint8_t*>(from + row * from_step + column);
      // No CPU foresees this many rows. Each square fetches for a quarter of its own.
      uintptr_t ahead =
          reinterpret_cast<uintptr_t>(source) + (next_column / kSide & 3) * 4 * from_step + columns;
      TAPER_UNROLL for (int at = 0; at < 4; ++at, ahead += from_step) prefetch_to_l2(ahead);
      TAPER_UNROLL for (int at = 0; at < kSide; ++at) {
        if (at > 0) source += from_step;
        asm("" : "+r"(source));  // or the compiler keeps every row's offset, on the stack
        lines[at] = hn::LoadU(d, source);
      }
      TAPER_UNROLL for (int round = 0; round < 4; ++round) {
        hn::Vec128<uint8_t> mixed[kSide];
        TAPER_UNROLL for (int at = 0; at < kSide / 2; ++at) {
          mixed[2 * at] = hn::InterleaveLower(d, lines[at], lines[at + kSide / 2]);
          mixed[2 * at + 1] = hn::InterleaveUpper(d, lines[at], lines[at + kSide / 2]);
        }
        TAPER_UNROLL for (int at = 0; at < kSide; ++at) lines[at] = mixed[at];
      }
      auto* target = reinterpret_cast<uint8_t*>(to + column * to_step + row);
      TAPER_UNROLL for (int at = 0; at < kSide; ++at) {
        if (at > 0) target += to_step;
        asm("" : "+r"(target));
        hn::StoreU(lines[at], d, target);
      }
    }
  }
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

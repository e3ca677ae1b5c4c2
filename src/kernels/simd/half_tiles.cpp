#include "kernels/products/half_tiles.h"

#include <cstring>

#include "kernels/products/matrix_unit.h"
#include "kernels/simd/arm_instructions.h"
#include "kernels/simd/halves.h"
#include "kernels/simd/tile_loops.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

template <Floats (*kWiden)(Halves)>
struct HalfWeights {
  static constexpr int kShift = 1;
  static HWY_INLINE Floats read(const float* from) {
    return kWiden(hn::LoadU(kHalves, reinterpret_cast<const int16_t*>(from)));
  }
  static HWY_INLINE Floats add(Floats x, Floats weights, Floats sums) { return hn::MulAdd(x, weights, sums); }
};

// Widening in registers takes turns with the multiplies, so many rows share one widened copy instead.
template <class Weights, int kRows, int kVectors>
void multiply_widened(TileOperands& tile, int64_t first, int64_t last) {
  if (last - first < 4 * kTallTile) return multiply_tiles<Weights, kRows, kVectors>(tile, first, last);
  const float* const halves = tile.b;
  const int64_t stride = tile.b_stride;
  const int64_t depth = tile.segments * tile.depth;
  float* to = tile.spare;
  for (int64_t k = 0; k < depth; ++k) {
    TAPER_UNROLL for (int v = 0; v < kVectors; ++v, to += kLanes)
        store(Weights::read(halves + k * stride + v * kLanes / 2), to);
  }
  tile.b = tile.spare;
  tile.b_stride = kVectors * kLanes;
  (kRows == kTallTile ? tile_set.tall : tile_set.medium)[kVectors - 1](tile, first, last);
  tile.b = halves;
  tile.b_stride = stride;
}

template <class Weights>
constexpr TileSet widening_tiles() {
  TileSet tiles = tiles_for<Weights>();
  constexpr int kRows = kIsPlainest ? kMediumTile : kTallTile;
  auto& tallest = kRows == kTallTile ? tiles.tall : tiles.medium;
  tallest = {multiply_widened<Weights, kRows, 1>, multiply_widened<Weights, kRows, 2>};
  if constexpr (kPanelVectors == 4) {
    tallest[2] = multiply_widened<Weights, kRows, kPanelVectors - 1>;
    tallest[3] = multiply_widened<Weights, kRows, kPanelVectors>;
  }
  return tiles;
}

HWY_INLINE Floats first_of(Floats pairs) {
  return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::BitCast(kInts, pairs)));
}
HWY_INLINE Floats second_of(Floats pairs) { return hn::And(pairs, hn::BitCast(kFloats, word(-0x10000))); }

template <bool kByDots>
struct PairWeights {
  static constexpr int kShift = 0;
  static HWY_INLINE Floats read(const float* from) { return load(from); }
  static HWY_INLINE Floats add(Floats x, Floats weights, Floats sums) {
#if HWY_TARGET == HWY_AVX3
    // As assembly, so that the rest of the level does not need the instruction.
    if constexpr (kByDots) {
      auto raw = sums.raw;
      asm("vdpbf16ps %2, %1, %0" : "+v"(raw) : "v"(x.raw), "v"(weights.raw));
      return Floats{raw};
    }
#elif HWY_ARCH_ARM_A64
    if constexpr (kByDots) return add_bfloat16_dots(sums, x, weights);
#endif
    return hn::MulAdd(first_of(x), first_of(weights), hn::MulAdd(second_of(x), second_of(weights), sums));
  }
};

void pair_row(const float* from, int64_t count, float* to, [[maybe_unused]] bool has_instruction) {
  auto* const halves = reinterpret_cast<int16_t*>(to);
  int64_t at = 0;
#if HWY_TARGET == HWY_AVX3
  for (; has_instruction && at + 2 * kLanes <= count; at += 2 * kLanes) {
    auto raw = load(from + at).raw;
    asm("vcvtne2ps2bf16 %0, %1, %0" : "+v"(raw) : "v"(load(from + at + kLanes).raw));
    store(Floats{raw}, to + at / 2);
  }
#elif HWY_ARCH_ARM_A64
  for (; has_instruction && at + 2 * kLanes <= count; at += 2 * kLanes)
    store(round_to_bfloat16s(load(from + at), load(from + at + kLanes)), to + at / 2);
#endif
  for (; at + kLanes <= count; at += kLanes)
    hn::StoreU(narrow_to_bfloat16(load(from + at)), kHalves, halves + at);
  if (at == count) return;
  HWY_ALIGN float rest[kLanes / 2];
  hn::StoreU(narrow_to_bfloat16(load_first(from + at, count - at, splat(0))), kHalves,
             reinterpret_cast<int16_t*>(rest));
  std::memcpy(halves + at, rest, (count - at + 1) / 2 * sizeof(float));
}

void pair_along(const Cpu& cpu, const float* from, int64_t from_stride, int64_t rows, int64_t count,
                float* to) {
  const bool has_instruction = cpu.uses_any(cpu::kBFloat16Dots);
  if (from_stride == count && count % 2 == 0) return pair_row(from, rows * count, to, has_instruction);
  for (int64_t row = 0; row < rows; ++row)
    pair_row(from + row * from_stride, count, to + row * ((count + 1) / 2), has_instruction);
}

void pair_across(const float* first, const float* second, int64_t count, int64_t width, float* to) {
  for (int64_t at = 0; at < width; at += kLanes) {
    const int64_t live = HWY_MIN(count - at, kLanes);
    const auto bits = [&](const float* row) HWY_ATTR {
      if (row == nullptr || live <= 0) return word(0);
      return bfloat16_bits(live == kLanes ? load(row + at) : load_first(row + at, live, splat(0)));
    };
    store(hn::BitCast(kFloats, hn::Or(hn::And(bits(first), word(0xFFFF)), hn::ShiftLeft<16>(bits(second)))),
          to + at);
  }
}

template <int kVectors>
HWY_INLINE void finish_vectors(const Epilogue& epilogue, const float* sums, int64_t rows, float* to,
                               int64_t to_stride, LiveLanes<WholeTag> tail) {
  constexpr int kLast = kVectors - 1;
  const Floats min = splat(epilogue.min);
  const Floats max = splat(epilogue.max);
  const std::span<const Term> terms = epilogue.terms;
  for (int64_t row = 0; row < rows; ++row, sums += kUnitStripColumns, to += to_stride) {
    Floats y[kVectors];
    TAPER_UNROLL for (int v = 0; v < kVectors; ++v) y[v] = load(sums + v * kLanes);
    for (const Term& term : terms) {
      const float* const from = term.data + row * term.stride;
      TAPER_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Floats operand = v == kLast ? tail.load(from + v * kLanes) : load(from + v * kLanes);
        y[v] = term.multiplies ? hn::Mul(y[v], operand) : hn::Add(y[v], operand);
      }
    }
    TAPER_UNROLL for (int v = 0; v < kLast; ++v) store(clamp_keeping_nan(y[v], min, max), to + v * kLanes);
    tail.store(clamp_keeping_nan(y[kLast], min, max), to + kLast * kLanes);
  }
}

void finish_unit_strip(const Epilogue& epilogue, const float* sums, int64_t rows, int64_t columns, float* to,
                       int64_t to_stride) {
  if constexpr (kFreeMasks) {
    const int64_t last = (columns - 1) / kLanes;
    const LiveLanes<WholeTag> tail(columns - last * kLanes);
    if (last == 0) return finish_vectors<1>(epilogue, sums, rows, to, to_stride, tail);
    if (last == 1) return finish_vectors<2>(epilogue, sums, rows, to, to_stride, tail);
    if (last == 2) return finish_vectors<3>(epilogue, sums, rows, to, to_stride, tail);
    return finish_vectors<4>(epilogue, sums, rows, to, to_stride, tail);
  }
  finish_rows(epilogue, sums, kUnitStripColumns, rows, columns, to, to_stride);
}

bool all_pairs_finite(const float* pairs, int64_t count) {
  // An exponent of all ones carries into the place of its sign.
  Words carries = word(0);
  for (int64_t at = 0; at < count; at += kLanes) {
    const Words exponents = hn::And(hn::BitCast(kInts, load(pairs + at)), word(0x7F807F80));
    carries = hn::Or(carries, hn::Add(exponents, word(0x00800080)));
  }
  return hn::AllTrue(kInts, hn::Eq(hn::AndNot(word(0x7FFF7FFF), carries), word(0)));
}

}  // namespace

constinit const TileSet float16_tiles = widening_tiles<HalfWeights<widen_float16>>();
constinit const TileSet bfloat16_tiles = widening_tiles<HalfWeights<widen_bfloat16>>();
constinit const PairRoutines pair_routines = {
    tiles_for<PairWeights<HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64>>(),
    tiles_for<PairWeights<false>>(),
    pair_along,
    pair_across,
    finish_unit_strip,
    all_pairs_finite};

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

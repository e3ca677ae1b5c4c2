// From the sums of an integer product to its results.
#define TAPER_ANY_LANES
#include "kernels/quantized/integer_tiles.h"
#include "kernels/simd/bytes.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

// A strip's rows and columns are finished in these steps, of which a pass takes those that it is given.
enum Steps { kScale = 1, kAddTerms = 2, kStoreFloats = 4, kStoreBytes = 8 };

template <int kSteps>
HWY_NOINLINE void finish_pass(const Strip& strip, const StripEnd& end) {
  const bool floats = end.sums_are_floats;
  const Floats min = splat(end.epilogue.min);
  const Floats max = splat(end.epilogue.max);
  const ByteEnds bytes = end.bytes;
  const Ints out_zero = nearest_small(splat(bytes.out_zero));
  const std::span<const Term> terms = end.epilogue.terms;
  const ptrdiff_t columns = strip.columns;
  std::byte* const out = end.out;
  auto* sums = static_cast<float*>(strip.sums);
  for (ptrdiff_t row = strip.first_row; row < strip.first_row + strip.rows; ++row, sums += kStripColumns) {
    const RowCoding& coding = strip.a.codings[row * strip.a.coding_stride];
    const Ints zero = hn::Set(kInts, coding.zero);
    const Floats scale = splat(coding.scale);
    const ptrdiff_t start = row * end.out_stride;
    const auto finish = [&](ptrdiff_t column, ptrdiff_t live) HWY_ATTR __attribute__((always_inline)) {
      const ptrdiff_t at = start + column;
      Floats y = load(sums + column);
      if constexpr ((kSteps & kScale) != 0) {
        if (!floats) {
          const Ints excess = hn::Mul(hn::Load(kInts, end.code_sums + column), zero);
          y = hn::Mul(hn::ConvertTo(kFloats, hn::Sub(hn::BitCast(kInts, y), excess)), scale);
        }
        y = hn::MulAdd(y, load(end.factors + column), load(end.addends + column));
        if constexpr ((kSteps & kAddTerms) != 0) {
          for (const Term& term : terms) {
            const float* const from = term.data + row * term.stride + column;
            const Floats operand = live == kLanes ? load(from) : load_first(from, live, splat(0));
            y = term.multiplies ? hn::Mul(y, operand) : hn::Add(y, operand);
          }
          if (bytes.addend != nullptr) {
            const Floats codes =
                live == kLanes ? load_bytes(bytes.addend + at) : load_first_bytes(bytes.addend + at, live);
            y = hn::MulAdd(hn::Sub(codes, splat(bytes.addend_zero)), splat(bytes.addend_scale), y);
          }
        }
        y = clamp_keeping_nan(y, min, max);
      }
      if constexpr ((kSteps & kStoreBytes) != 0) {
        const Ints codes = byte_of(hn::Mul(y, splat(bytes.out_inverse)), out_zero);
        auto* const to = reinterpret_cast<uint8_t*>(out) + at;
        live == kLanes ? store_bytes(codes, to) : store_first_bytes(codes, to, live);
      } else if constexpr ((kSteps & kStoreFloats) != 0) {
        auto* const to = reinterpret_cast<float*>(out) + at;
        live == kLanes ? store(y, to) : store_first(y, to, live);
      } else {
        store(y, sums + column);
      }
    };
    ptrdiff_t column = 0;
    for (; column + kLanes <= columns; column += kLanes) finish(column, kLanes);
    if (kLanes > 1 && column < columns) finish(column, columns - column);
  }
}

// From bytes to bytes with one scale for all rows, every step but the sum is linear and folds into one.
template <bool kAddsBytes, bool kWhole>
HWY_INLINE void requantize_vector(const Strip& strip, const StripEnd& end, ptrdiff_t column, ptrdiff_t live) {
  const ByteEnds& bytes = end.bytes;
  const RowCoding& coding = *strip.a.codings;
  const ByteRange range(end.epilogue, bytes.out_inverse, bytes.out_zero);
  const float addend_factor = bytes.addend_scale * bytes.out_inverse;
  const Floats factor = hn::Mul(load(end.factors + column), splat(coding.scale * bytes.out_inverse));
  const Floats excess = hn::Mul(hn::ConvertTo(kFloats, hn::Load(kInts, end.code_sums + column)),
                                splat(static_cast<float>(coding.zero)));
  const Floats addend = hn::NegMulAdd(excess, factor,
                                      hn::MulAdd(load(end.addends + column), splat(bytes.out_inverse),
                                                 splat(bytes.out_zero - bytes.addend_zero * addend_factor)));
  const ptrdiff_t stride = end.out_stride;
  const uint8_t* const others = bytes.addend;
  auto* const out = reinterpret_cast<uint8_t*>(end.out);
  const int32_t* sums = static_cast<const int32_t*>(strip.sums) + column;
  ptrdiff_t at = strip.first_row * stride + column;
#if !TAPER_MICROCONTROLLER
#pragma GCC unroll 2
#endif
  for (ptrdiff_t left = strip.rows; left > 0; --left, sums += kStripColumns, at += stride) {
    Floats y = hn::MulAdd(hn::ConvertTo(kFloats, hn::Load(kInts, sums)), factor, addend);
    if constexpr (kAddsBytes)
      y = hn::MulAdd(kWhole ? load_bytes(others + at) : load_first_bytes(others + at, live),
                     splat(addend_factor), y);
    range.store(y, out + at, kWhole ? kLanes : live);
  }
}

template <bool kAddsBytes>
HWY_NOINLINE void requantize(const Strip& strip, const StripEnd& end) {
  ptrdiff_t column = 0;
  for (; column + kLanes <= strip.columns; column += kLanes)
    requantize_vector<kAddsBytes, true>(strip, end, column, kLanes);
  if (kLanes > 1 && column < strip.columns)
    requantize_vector<kAddsBytes, false>(strip, end, column, strip.columns - column);
}

template <int kStore>
HWY_INLINE void scale_pass(const Strip& strip, const StripEnd& end) {
  !kIsMicrocontroller&& end.epilogue.terms.empty() && end.bytes.addend == nullptr
      ? finish_pass<kScale | kStore>(strip, end)
      : finish_pass<kScale | kAddTerms | kStore>(strip, end);
}

}  // namespace

void begin_columns(const Strip& strip, StripEnd& end) {
  std::span<const Term>& terms = end.epilogue.terms;
  size_t taken = 0;
  while (taken < terms.size() && terms[taken].stride == 0) ++taken;
  for (ptrdiff_t column = 0; column < strip.columns; column += kLanes) {
    const auto at = static_cast<uint64_t>(strip.first_column + column);
    const auto* const head =
        reinterpret_cast<const float*>(strip.matrix.block(static_cast<int64_t>(at / kBlockColumns))) +
        at % kBlockColumns;
    Floats factor = end.sums_are_floats ? splat(1) : load(head);
    Floats addend = splat(0);
    for (const Term& term : terms.first(taken)) {
      const Floats operand = column + kLanes <= strip.columns
                                 ? load(term.data + column)
                                 : load_first(term.data + column, strip.columns - column, splat(0));
      if (term.multiplies) factor = hn::Mul(factor, operand);
      addend = term.multiplies ? hn::Mul(addend, operand) : hn::Add(addend, operand);
    }
    store(factor, end.factors + column);
    store(addend, end.addends + column);
    hn::Store(end.sums_are_floats ? hn::Zero(kInts) : hn::BitCast(kInts, load(head + kBlockColumns)), kInts,
              end.code_sums + column);
  }
  terms = terms.subspan(taken);
}

void finish_strip(const Strip& strip, const StripEnd& end) {
  const bool gives_bytes = end.out_dtype == DType::kUInt8;
  if (gives_bytes && end.bytes.out_inverse > 0 && !end.sums_are_floats && strip.a.coding_stride == 0 &&
      end.epilogue.terms.empty() && end.epilogue.activation == nullptr) {
    return end.bytes.addend != nullptr ? requantize<true>(strip, end) : requantize<false>(strip, end);
  }
  if (!kIsMicrocontroller && end.epilogue.activation == nullptr)
    return gives_bytes ? scale_pass<kStoreBytes>(strip, end) : scale_pass<kStoreFloats>(strip, end);
  scale_pass<0>(strip, end);
  auto* const sums = static_cast<float*>(strip.sums);
  if (!kIsMicrocontroller && !gives_bytes && strip.columns % kLoopGranule == 0) {
    float* out = reinterpret_cast<float*>(end.out) + strip.first_row * end.out_stride;
    for (ptrdiff_t row = 0; row < strip.rows; ++row, out += end.out_stride)
      end.epilogue.activation(out, sums + row * kStripColumns, nullptr, nullptr, strip.columns);
    return;
  }
  // Whole granules, which spare it a tail for each row. The strip's sums reach as far.
  end.epilogue.activate(sums, kStripColumns, strip.rows, (strip.columns + kLoopGranule - 1) & -kLoopGranule);
  gives_bytes ? finish_pass<kStoreBytes>(strip, end) : finish_pass<kStoreFloats>(strip, end);
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

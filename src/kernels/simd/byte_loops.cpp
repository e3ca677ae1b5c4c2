#define TAPER_ANY_LANES
#include "kernels/quantized/byte_loops.h"

#include "kernels/quantized/integer_tiles.h"
#include "kernels/simd/bytes.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

HWY_INLINE Floats load_within(const float* row, int64_t at, int64_t end) {
  return at + kLanes <= end ? load(row + at) : load_first(row + at, end - at, splat(0));
}

}  // namespace

void quantize_loop(void* out, const void* a, const void* b, const void* c, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats steps =
        hn::Mul(load(static_cast<const float*>(a) + i), load(static_cast<const float*>(b) + i));
    store_bytes(byte_of(steps, nearest_small(load(static_cast<const float*>(c) + i))),
                static_cast<uint8_t*>(out) + i);
  }
}

void dequantize_loop(void* out, const void* a, const void* b, const void* c, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats steps =
        hn::Sub(load_bytes(static_cast<const uint8_t*>(a) + i), load(static_cast<const float*>(c) + i));
    store(hn::Mul(steps, load(static_cast<const float*>(b) + i)), static_cast<float*>(out) + i);
  }
}

void quantize_run(const float* from, int64_t count, float inverse, float zero, uint8_t* to) {
  const Ints whole_zero = nearest_small(splat(zero));
  const auto bytes = [&](Floats x) HWY_ATTR { return byte_of(hn::Mul(x, splat(inverse)), whole_zero); };
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store_bytes(bytes(load(from + i)), to + i);
  if (i < count) store_first_bytes(bytes(load_first(from + i, count - i, splat(0))), to + i, count - i);
}

void quantize_whole_row(const float* row, int64_t depth, const IntegerMatrix& /*matrix*/, uint8_t* bytes,
                        RowCoding* codings) {
  // As signed integers the positive floats keep their order, and as unsigned ones the negative floats do,
  // each with infinity and NaN last.
  const hn::ScalableTag<uint32_t> words;
  Ints most = hn::Zero(kInts);
  auto least = hn::BitCast(words, splat(-0.0F));
  for (int64_t k = 0; k < depth; k += kLanes) {
    const Floats x = load_within(row, k, depth);
    most = hn::Max(most, hn::BitCast(kInts, x));
    least = hn::Max(least, hn::BitCast(words, x));
  }
  const float high = hn::GetLane(hn::BitCast(kFloats, hn::MaxOfLanes(kInts, most)));
  const float low = hn::GetLane(hn::BitCast(kFloats, hn::MaxOfLanes(words, least)));
  const ByteStep step = byte_step(high / 255 - low / 255);
  const Ints zero = nearest_small(splat(step.inverse == 0 ? 0 : -low * step.inverse));
  *codings = {step.size, hn::GetLane(zero), 0};
  for (int64_t k = 0; k < depth; k += kLanes)
    store_bytes(hn::Add(nearest_small(hn::Mul(load_within(row, k, depth), splat(step.inverse))), zero),
                bytes + k);
}

void quantize_row_groups(const float* row, int64_t depth, const IntegerMatrix& matrix, uint8_t* bytes,
                         RowCoding* codings) {
  const int64_t group = matrix.group;
  const int32_t zero = matrix.is_narrow ? 0 : 128;
  const Ints raised = hn::Set(kInts, zero);
  for (int64_t first = 0; first < depth; first += group) {
    const int64_t end = first + group;
    Ints largest = hn::Zero(kInts);
    for (int64_t k = first; k < end; k += kLanes)
      largest = hn::Max(largest, hn::BitCast(kInts, hn::Abs(load_within(row, k, end))));
    const ByteStep step = byte_step(hn::GetLane(hn::BitCast(kFloats, hn::MaxOfLanes(kInts, largest))) / 127);
    Ints sum = hn::Zero(kInts);
    for (int64_t k = first; k < end; k += kLanes) {
      const Floats steps =
          step.inverse == 0 ? splat(0) : hn::Mul(load_within(row, k, end), splat(step.inverse));
      const Ints whole = nearest_small(steps);
      sum = hn::Add(sum, whole);
      store_bytes(hn::And(hn::Add(whole, raised), hn::Set(kInts, 255)), bytes + k);
    }
    *codings++ = {step.size, zero, hn::GetLane(hn::SumOfLanes(kInts, sum))};
  }
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

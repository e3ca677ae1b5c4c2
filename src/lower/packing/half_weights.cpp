// Keeps float16 and bfloat16 weights at their size once they are packed. Packing only moves elements, so
// rounding its result loses nothing. The arithmetic is in float32.
#include "lower/packing/packed.h"
#include "ops/elementwise/promotion.h"
#include "ops/images/convolution.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

Value narrowed(const Node& layer, Value packed) { return cast(packed, layer.operand(1).node().dtype()); }

template <const WeightFormat& kFormat>
Arg with_half_weights(const Node& layer) {
  const Node& maker = layer.operand(1).node();
  const bool was_half =
      maker.op == &kCast && (maker.dtype() == DType::kFloat16 || maker.dtype() == DType::kBFloat16);
  return was_half && maker.constant ? in_format(kFormat, layer, narrowed) : Arg();
}

}  // namespace

extern constexpr Rewrite kDenseWithHalfWeights =
    rewrite(Entry::Kind::kSpecialPath, kDense, with_half_weights<kernels::kHalfMatrix>, kHalfPriority);
extern constexpr Rewrite kConvWithHalfWeights =
    rewrite(Entry::Kind::kSpecialPath, kConv, with_half_weights<kernels::kHalfFilters>, kHalfPriority);

}  // namespace taper

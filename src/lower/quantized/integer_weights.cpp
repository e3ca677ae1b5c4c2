#include "lower/quantized/integer_weights.h"

#include <numeric>

#include "graph/implement.h"
#include "ops/ops.h"
#include "ops/products/allowances.h"

namespace taper {
namespace {

kernels::IntegerCoding coding_from(Extents numbers) {
  return {numbers[0], numbers[1], numbers[2], numbers[3] != 0, numbers[4] != 0};
}

TensorType pack_integers_type(Value codes, Maybe<Value> /*scales*/, Maybe<Value> /*zeros*/,
                              Maybe<Value> /*minima*/, const Ints& coding, int64_t /*least*/) {
  checked_mul(codes.numel().fixed(), kAlignment * kAlignment);
  return {DType::kFloat32,
          {kernels::packed_integers_size(coding_from(coding), codes.size(0).fixed(), codes.size(1).fixed(),
                                         codes.size(2).fixed())}};
}

void pack_integers_kernel(Context& context, Strided codes, Maybe<Strided> scales, Maybe<Strided> zeros,
                          Maybe<Strided> minima, Extents coding, int64_t least, Dense out) {
  kernels::pack_integers(
      context, coding_from(coding),
      {codes, least, scales.value_or(Strided()), zeros.value_or(Strided()), minima.value_or(Strided())},
      out.as<float>());
}

bool came_from_bfloat16(Value x, int depth = 16) {  // NOLINT(misc-no-recursion)
  const Node& node = x.node();
  if (node.op == &kCast) return node.dtype() == DType::kBFloat16;
  if (depth == 0 || (node.op->role != Role::kView && node.op != &kConcat)) return false;
  return std::ranges::all_of(node.args[0].flat(),
                             [&](const Arg& part) { return came_from_bfloat16(part.tensor(), depth - 1); });
}

}  // namespace

extern constexpr Operator kPackIntegers =
    def<"taper::pack_integers(Tensor codes, Tensor? scales, Tensor? zeros, Tensor? minima, int[] coding, int "
        "least) -> Tensor",
        pack_integers_type>();
extern constexpr Kernel kPackIntegersKernel = impl<kPackIntegers, pack_integers_kernel>();

Value pack_codes(Value codes, const kernels::IntegerCoding& coding, int64_t least, Value scales, Value zeros,
                 Value minima) {
  const Ints numbers = {coding.bits, coding.group, coding.run, coding.short_scales ? 1 : 0,
                        coding.has_minima ? 1 : 0};
  return call(kPackIntegers, {codes, scales, zeros, minima, numbers, least});
}

Maybe<IntegerWeights> IntegerWeights::of(Value matrices, const Node& layer) {
  if (!matrices.node().constant || !known(matrices.numel() > 0)) return std::nullopt;
  const Maybe<Affine> parts = affine_of(matrices);
  // Leaving a rounding out is an error that only a layer in half precision has room for.
  if (!parts || (parts->is_rounded && !layer.widened && parts->allowance == nullptr)) return std::nullopt;
  const int64_t depth = matrices.size(2).fixed();
  IntegerWeights weights{*parts, {}, depth};
  for (const Value part : {parts->zero, parts->scale, parts->minimum}) {
    if (part.defined()) weights.run = std::gcd(weights.run, equal_run(part).fixed());
  }
  if (parts->allowance == nullptr && Tracer::current().catalog().modes().int8)
    weights.parts.allowance = &kWithInt8Rows;
  const bool is_narrow = parts->range.max - parts->range.min < 16;
  const int64_t group = std::gcd(weights.run, kernels::kMaxGroup);
  const bool has_groups = group % 8 == 0;
  if (!(has_groups && (is_narrow || parts->allowance == &kWithInt8Groups)) && weights.make_whole())
    return weights;
  if (!has_groups) return std::nullopt;
  weights.coding = {is_narrow ? 4 : 8, group, 0,
                    is_narrow && parts->scale.defined() && came_from_bfloat16(parts->scale)};
  return weights;
}

const kernels::WeightFormat& IntegerWeights::format(bool is_matrix) const {
  if (parts.allowance == nullptr) return is_matrix ? kernels::kWidenedMatrix : kernels::kWidenedFilters;
  if (coding.group == 0) return is_matrix ? kernels::kInt8Matrix : kernels::kInt8Filters;
  return is_matrix ? kernels::kGroupedMatrix : kernels::kGroupedFilters;
}

bool IntegerWeights::make_whole() {
  if (!parts.codes.size(2).is(run) || run > kernels::kMaxInt8Depth) return false;
  coding = {};
  return true;
}

Value IntegerWeights::packed() const {
  const Shape& shape = parts.codes.shape();
  const auto by_group = [&](Value x) {
    if (!x.defined()) return x;
    const SymInt length = coding.group != 0 ? coding.group : shape[2];
    return reshape(run_starts(x, length), shape.with(2, shape[2] / length));
  };
  const int64_t middle = coding.bits == 4                       ? parts.range.min + 8
                         : parts.codes.dtype() == DType::kUInt8 ? 128
                                                                : 0;
  kernels::IntegerCoding own = coding;
  own.has_minima = parts.minimum.defined() ||
                   (parts.zero.defined() ? literal_in(parts.zero) : 0) != static_cast<double>(middle);
  return pack_codes(parts.codes, own, parts.range.min, by_group(parts.scale), by_group(parts.zero),
                    by_group(parts.minimum));
}

}  // namespace taper

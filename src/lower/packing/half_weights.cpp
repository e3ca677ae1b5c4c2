// Keeps float16 and bfloat16 weights at their size, where they lie or once they are packed. Packing only
// moves elements, so rounding its result loses nothing.
#include "kernels/products/half_gemm.h"
#include "kernels/products/stored_rows.h"
#include "lower/packing/packed.h"
#include "lower/packing/upstream.h"
#include "ops/elementwise/promotion.h"
#include "ops/images/convolution.h"
#include "ops/products/allowances.h"
#include "ops/products/attention.h"
#include "ops/products/matmul.h"
#include "ops/products/recurrent_steps.h"
#include "runtime/host_cpu.h"

namespace taper {

namespace {

struct StoredWeights {
  bool operator==(const StoredWeights&) const = default;
  bool is_half() const { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }

  DType dtype = DType::kFloat32;
  bool may_round_activations = false;
};

// A recurrent layer's directions are joined, and so may a model's own weights be.
StoredWeights stored_as(Value weights, bool is_allowed, int& budget) {  // NOLINT(misc-no-recursion)
  const Node& maker = weights.node();
  if (!maker.constant || --budget < 0) return {};
  if (maker.op == &kCast) return {maker.dtype(), is_allowed && maker.dtype() == DType::kBFloat16};
  if (maker.op->role == Role::kView)
    return stored_as(maker.operand(0), is_allowed || maker.op == &kWithBFloat16, budget);
  if (maker.op->role != Role::kConcat) return {};
  std::optional<StoredWeights> all;
  for (const Arg& part : maker.args[0].items()) {
    const StoredWeights own = stored_as(part.tensor(), is_allowed, budget);
    if (all && *all != own) return {};
    all = own;
  }
  return all.value_or(StoredWeights());
}

StoredWeights stored_weights(const Node& layer, int operand = 1) {
  int budget = 64;
  return stored_as(layer.operand(operand), layer.widened, budget);
}

Value narrowed(const Node& layer, Value packed) { return cast(packed, stored_weights(layer).dtype); }

template <const WeightFormat& kFormat>
Arg with_half_weights(const Node& layer) {
  return stored_weights(layer).is_half() ? in_format(kFormat, layer, narrowed) : Arg();
}

template <const WeightFormat& kFormat>
Arg in_bfloat16(const Node& layer) {
  return stored_weights(layer).may_round_activations ? in_format(kFormat, layer, narrowed) : Arg();
}

Arg in_bfloat16_or_by_winograd(const Node& layer) {
  if (!stored_weights(layer).may_round_activations || !suits_winograd(layer)) return {};
  const WeightFormat& format =
      layer.sensitive ? kernels::kBFloat16OrSmallWinograd : kernels::kBFloat16OrLargeWinograd;
  const bool needs_plain =
      Tracer::current().catalog().modes().portable || format.on(host_cpu(), weight_shape(layer)).needs_plain;
  return multiply_packed(format, layer, layer.operand(0), pack_layer(format, layer),
                         needs_plain ? layer.operand(1) : Value());
}

Value before_widening(Value weights) {  // NOLINT(misc-no-recursion): stored_weights has walked the views
  const Node& node = weights.node();
  return node.op == &kCast ? node.operand(0) : replay(node, before_widening(node.operand(0)));
}

bool is_joined(Value weights) {
  while (weights.node().op->role == Role::kView) weights = weights.node().operand(0);
  return weights.node().op != &kCast;
}

template <auto kInFormat>
Arg steps_in_bfloat16(const Node& steps) {
  const Value projection = projection_of(steps);
  if (!stored_weights(steps).may_round_activations ||
      (projection.defined() && !stored_weights(steps, 4).may_round_activations))
    return {};
  const WeightFormat& format = kernels::kBFloat16OrFloatSteps;
  return kInFormat(format, steps, pack_matrices(format, steps.operand(1)),
                   projection.defined() ? pack_matrices(format, projection) : projection);
}

Arg on_stored_rows(const Node& layer) {
  const StoredWeights stored = stored_weights(layer);
  if (!stored.is_half() || !suits_stored_rows(layer) || is_joined(layer.operand(1))) return {};
  const bool rounds = stored.may_round_activations && !Tracer::current().catalog().modes().exact;
  return multiply_packed(rounds ? kernels::kBFloat16Rows : kernels::kHalfRows, layer, layer.operand(0),
                         before_widening(layer.operand(1)));
}

bool is_bfloat16_layer(const Node& node) {
  if (node.op != &kPackedProduct) return false;
  return std::string_view(static_cast<const WeightFormat*>(node.args[kFormatArg].pointer())->name)
      .starts_with("bfloat16");
}

Arg attend_in_bfloat16(const Node& node) {
  if (!follows_closely(node.operand(0), is_bfloat16_layer) ||
      !follows_closely(node.operand(2), is_bfloat16_layer))
    return {};
  const std::span<const Arg> args = node.args;
  return call(kAttentionInBFloat16, {args[0], args[1], args[2], args[3], args[4], args[5]});
}

constexpr Rewrite half_rewrite(const Operator& op, Arg (*apply)(const Node&)) {
  return declining_cleanly(rewrite(Entry::Kind::kSpecialPath, op, apply, kHalfPriority));
}

constexpr Rewrite bfloat16_rewrite(const Operator& op, Arg (*apply)(const Node&),
                                   FormatPriority priority = kBFloat16Priority) {
  return declining_cleanly(
      rewrite(Entry::Kind::kSpecialPath, op, apply, priority, Rewrite::When::kUnlessExact));
}

}  // namespace

extern constexpr Rewrite kDenseWithHalfWeights =
    half_rewrite(kDense, with_half_weights<kernels::kHalfMatrix>);
extern constexpr Rewrite kDenseOnHalfRows =
    declining_cleanly(rewrite(Entry::Kind::kSpecialPath, kDense, on_stored_rows, kStoredRowsPriority));
extern constexpr Rewrite kConvWithHalfWeights = half_rewrite(kConv, with_half_weights<kernels::kHalfFilters>);
extern constexpr Rewrite kLstmInBFloat16 =
    only_if(kHasLstm, bfloat16_rewrite(kLstmSteps, steps_in_bfloat16<lstm_in_format>));
extern constexpr Rewrite kGruInBFloat16 =
    only_if(kHasGru, bfloat16_rewrite(kGruSteps, steps_in_bfloat16<gru_in_format>));
extern constexpr Rewrite kRnnInBFloat16 =
    only_if(kHasRnn, bfloat16_rewrite(kRnnSteps, steps_in_bfloat16<rnn_in_format>));
extern constexpr Rewrite kDenseInBFloat16 = bfloat16_rewrite(kDense, in_bfloat16<kernels::kBFloat16Matrix>);
extern constexpr Rewrite kConvInBFloat16 = bfloat16_rewrite(kConv, in_bfloat16<kernels::kBFloat16Filters>);
extern constexpr Rewrite kConvInBFloat16OrByWinograd =
    bfloat16_rewrite(kConv, in_bfloat16_or_by_winograd, kBFloat16OrWinogradPriority);
extern constexpr Rewrite kAttendInBFloat16 = bfloat16_rewrite(kAttention, attend_in_bfloat16);

}  // namespace taper

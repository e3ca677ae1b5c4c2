// Fusions of a packed product with what follows it: a bias, batch norm, a residual, a clamp and an
// activation. The epilogue computes each as its operator would, so no fusion changes a result.
#include <cmath>

#include "graph/layout.h"
#include "lower/product_path.h"
#include "ops/elementwise/activations.h"
#include "ops/ops.h"

namespace taper {
namespace {

// The vector that `x` repeats, if it changes only along its last dimension.
Value channel_vector(Value x) {
  const auto [root, layout] = view_source(x);
  for (int64_t dim = 0; dim + 1 < x.rank(); ++dim) {
    if (!layout.strides[dim].is(0) && !x.size(dim).is(1)) return {};
  }
  const SymInt step = layout.strides.back();
  const SymInt channels = x.size(-1);
  if (!known((root.numel() > 0) & (channels > 0))) return {};
  if (!step.is(0)) return slice(flatten(root), 0, layout.offset, channels, step);
  // Joining writes the copies out, so that a constant's are made once.
  const Value repeated = broadcast_to(slice(flatten(root), 0, layout.offset, 1), {channels});
  return call(kConcat, {Values(&repeated, 1), 0});
}

bool absorb_addend(ProductPath& path, Value addend) {
  if (!path.takes_term()) return false;
  const Value vector = channel_vector(addend);
  if (!vector.defined() && !known(view_source(addend).root.numel() >= addend.numel())) return false;
  path.add_term(vector.defined() ? vector : addend, false);
  return true;
}

bool absorb_factor(ProductPath& path, Value factor) {
  const Value vector = path.takes_term() ? channel_vector(factor) : Value();
  if (vector.defined()) path.add_term(vector, true);
  return vector.defined();
}

bool absorb_bound(ProductPath& path, Value bound, EpilogueArg at) {
  const Maybe<Scalar> number = number_in(bound);
  if (!number || !number->is_constant() || std::isnan(number->real()) || path.is_activated()) return false;
  // The lower bound is applied first.
  if (path.bound(kMaxArg) != INFINITY || (at == kMinArg && path.bound(kMinArg) != -INFINITY)) return false;
  path.args[at] = number->real();
  return true;
}

bool absorb_minimum(ProductPath& path, Value bound) { return absorb_bound(path, bound, kMinArg); }
bool absorb_maximum(ProductPath& path, Value bound) { return absorb_bound(path, bound, kMaxArg); }

Arg fuse_binary(const Node& node, bool (*absorb)(ProductPath&, Value)) {
  std::array paths = {ProductPath(node.operand(0)), ProductPath(node.operand(1))};
  // The later product first: the other one's result then exists already. But a far deeper one has the time to
  // fetch that, where a shallow one, such as an adapter's, would wait for memory.
  constexpr int64_t kFarDeeper = 16;
  int first = paths[1].position() > paths[0].position() ? 1 : 0;
  if (paths[1 - first].depth() > kFarDeeper * paths[first].depth()) first = 1 - first;
  for (const int side : {first, 1 - first}) {
    ProductPath& path = paths[side];
    if (path.found() && absorb(path, path.as_product(node.operand(1 - side)))) return path.rebuilt();
  }
  return {};
}

template <auto kAbsorb>
constexpr Rewrite binary_fusion(const Operator& op) {
  return rewrite(Entry::Kind::kFusion, op, [](const Node& node) { return fuse_binary(node, kAbsorb); });
}

// For an operator whose float32 loop can work in place.
Arg fuse_activation(const Node& node) {
  const ProductPath path(node.operand(0));
  const Entry* const loop = Tracer::current().catalog().find(Entry::Kind::kLoop, node);
  if (!path.found() || path.is_activated() || loop == nullptr) return {};
  path.args[kActivationArg] = Arg::pointing_to(loop);
  return path.rebuilt();
}

}  // namespace

extern constexpr Rewrite kFuseAddend = binary_fusion<absorb_addend>(kAdd);
extern constexpr Rewrite kFuseFactor = binary_fusion<absorb_factor>(kMul);
extern constexpr Rewrite kFuseLowerBound = binary_fusion<absorb_minimum>(kMaximum);
extern constexpr Rewrite kFuseUpperBound = binary_fusion<absorb_maximum>(kMinimum);
extern constexpr Rewrite kFuseHardswish = rewrite(Entry::Kind::kFusion, kHardswish, fuse_activation);
extern constexpr Rewrite kFuseGelu = rewrite(Entry::Kind::kFusion, kGelu, fuse_activation);
extern constexpr Rewrite kFuseSilu = rewrite(Entry::Kind::kFusion, kSilu, fuse_activation);
extern constexpr Rewrite kFuseSigmoid = rewrite(Entry::Kind::kFusion, kSigmoid, fuse_activation);
extern constexpr Rewrite kFuseTanh = rewrite(Entry::Kind::kFusion, kTanh, fuse_activation);

}  // namespace taper

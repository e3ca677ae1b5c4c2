// Fusions of a matrix product or a convolution with what follows it: a scale and a bias for each channel,
// which is also batch norm, then a residual, a clamp and hardswish.
#include <cmath>

#include "graph/layout.h"
#include "ops/elementwise/activations.h"
#include "ops/ops.h"
#include "ops/products/epilogue.h"

namespace taper {
namespace {

// A product that only one node uses, seen from that node through reshapes and permutations.
class ProductPath {
 public:
  explicit ProductPath(Value y) {
    for (; y->uses == 1 && views_.size() < kMaxRank; y = y.node().operand(0)) {
      const Node& node = y.node();
      if (node.op->role == Role::kProduct) product_ = &node;
      if (node.op != &kReshape && node.op != &kPermute) break;
      views_.push_back(&node);
    }
    if (product_ != nullptr) args = Tracer::current().region().copy<Arg>(product_->args);
  }

  bool found() const { return product_ != nullptr; }
  int64_t position() const { return found() ? product_->position : -1; }
  double bound(EpilogueArg at) const { return args[at].number().real(); }
  bool has_hardswish() const { return !args[kHardswishArg].number().is(0); }
  bool has_activation() const {
    return bound(kMinArg) != -INFINITY || bound(kMaxArg) != INFINITY || has_hardswish();
  }

  // The other operand of the node, arranged as the product is.
  Value as_product(Value other) const {
    for (const Node* view : views_) other = view->op->view->write(*view, view->operand(0), other);
    return other;
  }

  // The product with the changed arguments, as the node saw it.
  Value rebuilt() const {
    Tracer::current().set_origin(product_->origin);
    Value y = Tracer::current().add_like(*product_, args).result();
    for (int64_t at = views_.size() - 1; at >= 0; --at) y = replay(*views_[at], y);
    return y;
  }

  std::span<Arg> args;

 private:
  const Node* product_ = nullptr;
  Dims<const Node*> views_;
};

// The vector that `x` repeats, if it changes only along its last dimension.
Value channel_vector(Value x) {
  const auto [root, layout] = view_source(x);
  for (int64_t dim = 0; dim + 1 < x.rank(); ++dim) {
    if (!layout.strides[dim].is(0) && !x.size(dim).is(1)) return {};
  }
  if (!known(x.numel() > 0)) return {};
  const SymInt step = layout.strides.back();
  const SymInt channels = x.size(-1);
  return broadcast_to(
      slice(flatten(root), 0, layout.offset, step.is(0) ? 1 : channels, step.is(0) ? 1 : step), {channels});
}

bool absorb_addend(ProductPath& path, Value addend) {
  if (path.has_activation()) return false;
  const Value vector = channel_vector(addend);
  Arg& bias = path.args[kBiasArg];
  if (vector.defined() && (bias.is_none() || vector.node().constant)) {
    bias = bias.is_none() ? vector : bias.tensor() + vector;
    return true;
  }
  if (!path.args[kResidualArg].is_none() || !known(view_source(addend).root.numel() >= addend.numel()))
    return false;
  path.args[kResidualArg] = addend;
  return true;
}

bool absorb_factor(ProductPath& path, Value factor) {
  const Value weight = path.args[kWeightArg].tensor();
  if (path.has_activation() || !path.args[kResidualArg].is_none() || !weight.node().constant) return false;
  const Value vector = channel_vector(factor);
  if (!vector.defined() || !vector.node().constant) return false;
  // An infinite factor would turn the sum's terms into infinities of both signs.
  if (const Maybe<Scalar> number = number_in(vector); number && !std::isfinite(number->real())) return false;
  path.args[kWeightArg] = weight * along(vector, 0, weight.rank());
  if (!path.args[kBiasArg].is_none()) path.args[kBiasArg] = path.args[kBiasArg].tensor() * vector;
  return true;
}

bool absorb_bound(ProductPath& path, Value bound, EpilogueArg at) {
  const Maybe<Scalar> number = number_in(bound);
  if (!number || !number->is_constant() || std::isnan(number->real()) || path.has_hardswish()) return false;
  // The lower bound is applied first.
  if (path.bound(kMaxArg) != INFINITY || (at == kMinArg && path.bound(kMinArg) != -INFINITY)) return false;
  path.args[at] = number->real();
  return true;
}

bool absorb_minimum(ProductPath& path, Value bound) { return absorb_bound(path, bound, kMinArg); }
bool absorb_maximum(ProductPath& path, Value bound) { return absorb_bound(path, bound, kMaxArg); }

Arg fuse_binary(const Node& node, bool (*absorb)(ProductPath&, Value)) {
  std::array paths = {ProductPath(node.operand(0)), ProductPath(node.operand(1))};
  // The later product first: the other one's result then exists already.
  const int later = paths[1].position() > paths[0].position() ? 1 : 0;
  for (const int side : {later, 1 - later}) {
    ProductPath& path = paths[side];
    if (path.found() && absorb(path, path.as_product(node.operand(1 - side)))) return path.rebuilt();
  }
  return {};
}

template <auto kAbsorb>
constexpr Rewrite binary_fusion(const Operator& op) {
  return rewrite(Entry::Kind::kFusion, op, DType::kFloat32,
                 [](const Node& node) { return fuse_binary(node, kAbsorb); });
}

Arg fuse_hardswish(const Node& node) {
  const ProductPath path(node.operand(0));
  if (!path.found() || path.has_hardswish()) return {};
  path.args[kHardswishArg] = true;
  return path.rebuilt();
}

}  // namespace

extern constexpr Rewrite kFuseAddend = binary_fusion<absorb_addend>(kAdd);
extern constexpr Rewrite kFuseFactor = binary_fusion<absorb_factor>(kMul);
extern constexpr Rewrite kFuseLowerBound = binary_fusion<absorb_minimum>(kMaximum);
extern constexpr Rewrite kFuseUpperBound = binary_fusion<absorb_maximum>(kMinimum);
extern constexpr Rewrite kFuseHardswish =
    rewrite(Entry::Kind::kFusion, kHardswish, DType::kFloat32, fuse_hardswish);

}  // namespace taper

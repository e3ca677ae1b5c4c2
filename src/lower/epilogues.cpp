// Fusions of a packed product with what follows it: a bias, batch norm, a residual, a clamp and an
// activation. The epilogue computes each as its operator would, so no fusion changes a result.
#include <cmath>

#include "graph/layout.h"
#include "lower/packing/packed.h"
#include "ops/elementwise/activations.h"
#include "ops/ops.h"

namespace taper {
namespace {

// A product that only one node uses, seen from that node through reshapes and permutations.
class ProductPath {
 public:
  explicit ProductPath(Value y) {
    for (; y->uses == 1 && views_.size() < kMaxRank; y = y.node().operand(0)) {
      const Node& node = y.node();
      if (node.op == &kPackedProduct) product_ = &node;
      if (node.op != &kReshape && node.op != &kPermute) break;
      views_.push_back(&node);
    }
    if (product_ != nullptr) args = Tracer::current().region().copy<Arg>(product_->args);
  }

  bool found() const { return product_ != nullptr; }
  int64_t position() const { return found() ? product_->position : -1; }
  double bound(EpilogueArg at) const { return args[at].number().real(); }
  bool is_activated() const { return !args[kActivationArg].is_none(); }

  bool takes_term() const {
    return bound(kMinArg) == -INFINITY && bound(kMaxArg) == INFINITY && !is_activated() &&
           args[kTermsArg].items().size() < kernels::kMaxTerms;
  }

  void add_term(Value term, bool multiplies) {
    const std::span<const Arg> earlier = args[kTermsArg].items();
    args[kTermsArg] = Arg::list(earlier.size() + 1);
    *std::ranges::copy(earlier, args[kTermsArg].items().begin()).out = term;
    args[kFactorsArg] = args[kFactorsArg].integer() | int64_t{multiplies} << earlier.size();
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

}  // namespace taper

// Spares a half-precision model the conversions that would keep its layers from fusing with what follows.
#include "lower/packing/packed.h"
#include "lower/packing/upstream.h"
#include "ops/elementwise/promotion.h"

namespace taper {
namespace {

int64_t packed_weight_count(const Node& product) {
  const Ints geometry = product.args[kGeometryArg].integers();
  const int64_t matrix = geometry[0] * geometry[1];
  return geometry.size() == 2 ? matrix : matrix / geometry[2] * geometry[3] * geometry[4];
}

// No two runtimes agree in the last bits of so many sums. The names spare linking those operators.
bool is_sizeable_layer(const Node& node) {
  constexpr int64_t kManyWeights = 1 << 12;
  constexpr int64_t kManyProducts = 1 << 20;
  const bool is_packed = node.op == &kPackedProduct;
  if (!is_packed && node.op->name() != "taper::dense" && node.op->name() != "taper::conv") return false;
  const int64_t weights = is_packed ? packed_weight_count(node) : node.operand(1).numel().estimate();
  if (weights >= kManyWeights) return true;
  return weights > 0 &&
         node.result().numel().estimate() / node.result().size(-1).estimate() >= kManyProducts / weights;
}

// An operator's rounding of its own result, as opposed to a cast that the model asks for.
bool is_needless_rounding(const Node& node) {
  if (node.op != &kCast || node.sensitive || Tracer::current().catalog().modes().exact) return false;
  const Node& maker = node.operand(0).node();
  return maker.op != &kCast && maker.origin == node.origin &&
         follows_closely(node.operand(0), is_sizeable_layer);
}

Arg widen_before_views(const Node& widening) {
  if (widening.result().dtype() != DType::kFloat32) return {};
  std::vector<const Node*> views;
  Value root = widening.operand(0);
  for (; root.node().op->role == Role::kView; root = root.node().operand(0)) views.push_back(&root.node());
  Value wide;
  if (is_needless_rounding(root.node())) {
    wide = root.node().operand(0);
  } else if (root.node().constant &&
             std::ranges::count(views, "taper::expand", [](const Node* view) { return view->op->name(); }) >
                 0 &&
             known(root.numel() <= widening.result().numel())) {
    // A bias stays a broadcast vector, which an epilogue can take.
    wide = cast(root, DType::kFloat32);
  } else {
    return {};
  }
  for (size_t at = views.size(); at-- > 0;) {
    Tracer::current().set_origin(views[at]->origin);
    wide = replay(*views[at], wide);
  }
  return wide;
}

constexpr Rewrite widening_of(DType dtype) {
  return for_dtype(dtype, rewrite(Entry::Kind::kSpecialPath, kCast, widen_before_views));
}

}  // namespace

extern constexpr Rewrite kWidenFloat16Early = widening_of(DType::kFloat16);
extern constexpr Rewrite kWidenBFloat16Early = widening_of(DType::kBFloat16);

}  // namespace taper

// What fusions see of a packed product.
#pragma once

#include <algorithm>
#include <cmath>

#include "lower/packing/packed.h"
#include "ops/layout/views.h"

namespace taper {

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
  int64_t depth() const { return found() ? args[kGeometryArg].items()[0].integer() : 0; }
  double bound(EpilogueArg at) const { return args[at].number().real(); }
  bool is_activated() const { return !args[kActivationArg].is_none(); }

  bool takes_term() const {
    return bound(kMinArg) == -INFINITY && bound(kMaxArg) == INFINITY && !is_activated() &&
           args[kByteAddendArg].is_none() && args[kTermsArg].items().size() < kernels::kMaxTerms;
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
  Value rebuilt(DType dtype = DType::kFloat32) const {
    Tracer::current().set_origin(product_->origin);
    Value y = Tracer::current().add_like(*product_, args).result();
    y->type.dtype = dtype;
    for (int64_t at = views_.size() - 1; at >= 0; --at) y = replay(*views_[at], y);
    return y;
  }

  std::span<Arg> args;

 private:
  const Node* product_ = nullptr;
  Dims<const Node*> views_;
};

}  // namespace taper

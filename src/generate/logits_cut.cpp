#include "generate/logits_cut.h"

#include <algorithm>

#include "graph/graph.h"
#include "lower/passes.h"
#include "ops/layout/views.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

constexpr int kMaxDepth = 64;

Value last_slice(Value x, int64_t dim) { return slice(x, dim, x.size(dim) - 1, 1); }

// The dimension of a reshape's operand that is dimension `dim` of its result, or -1.
int64_t dim_before_reshape(Value operand, Value result, int64_t dim) {
  const SymInt outer = product(result.shape().slice(0, dim));
  for (int64_t at = 0; at < operand.rank(); ++at) {
    if (operand.size(at).is(result.size(dim)) && product(operand.shape().slice(0, at)).is(outer)) return at;
  }
  return -1;
}

// The last slice of `x` along `dim`, taken as early as it can be, but no earlier than a product's rows: there
// the saving is, and what comes before must stay in the forms whose weights the plain plan has packed.
// NOLINTNEXTLINE(misc-no-recursion): to kMaxDepth
Value cut_to_last(Value x, int64_t dim, int depth) {
  if (x.size(dim).is(1)) return x;
  if (x->uses != 1 || depth == kMaxDepth) return last_slice(x, dim);
  const Node& node = x.node();
  const Shape shape = x.shape().with(dim, 1);
  Value cut;
  if (node.op->role == Role::kPointwise) {
    const std::span<Arg> args = Tracer::current().region().copy<Arg>(node.args);
    for (Arg& arg : args) {
      if (arg.kind() == Arg::Kind::kTensor) arg = cut_to_last(arg.tensor(), dim, depth + 1);
    }
    Tracer::current().set_origin(node.origin);
    cut = call_boxed(*node.op, args).tensor();
  } else if (node.op == &kReshape) {
    const int64_t before = dim_before_reshape(node.operand(0), x, dim);
    if (before >= 0) cut = reshape(cut_to_last(node.operand(0), before, depth + 1), shape);
  } else if (node.op == &kExpand) {
    cut = broadcast_to(cut_to_last(node.operand(0), dim, depth + 1), shape);
  } else if (node.op == &kPermute) {
    cut = replay(node, cut_to_last(node.operand(0), node.args[1].integers()[dim], depth + 1));
  } else if (node.op == &kSlice && node.args[1].integer() != dim) {
    cut = replay(node, cut_to_last(node.operand(0), dim, depth + 1));
  } else if ((node.op == &kDense || node.op == &kByteDense || node.op == &kMatmul) && dim == x.rank() - 2) {
    Tracer::current().set_origin(node.origin);
    cut = replay(node, last_slice(node.operand(0), dim));
  }
  return cut.defined() ? cut : last_slice(x, dim);
}

struct LogitsCut final : Variant {
  LogitsCut(Logits kept, std::shared_ptr<const Variant> first) : wanted(kept), base(std::move(first)) {
    name = text("logits {}; {}", static_cast<int>(wanted), base != nullptr ? base->name : "");
  }

  void edit() const override {
    if (base != nullptr) base->edit();
    std::vector<Value>& outputs = Tracer::current().graph().outputs;
    std::fill(outputs.begin() + (wanted == Logits::kLast ? 1 : 0), outputs.end(), Value());
    if (wanted == Logits::kNone || outputs[0].rank() < 2) return;
    remove_dead_nodes();  // which counts the uses, and chooses between composites and their parts
    outputs[0] = cut_to_last(outputs[0], outputs[0].rank() - 2, 0);
  }

  Logits wanted;
  std::shared_ptr<const Variant> base;
};

}  // namespace

std::shared_ptr<const Variant> with_logits(Logits wanted, std::shared_ptr<const Variant> base) {
  return std::make_shared<LogitsCut>(wanted, std::move(base));
}

}  // namespace taper

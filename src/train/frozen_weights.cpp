#include "train/frozen_weights.h"

#include <unordered_map>
#include <utility>

#include "grad/anew.h"
#include "graph/changed_args.h"
#include "lower/rebuild.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

constexpr int64_t kFewestElements = 1 << 22;
constexpr int kDeepestRecipe = 32;

// A product's constant weight, before any transposes.
struct Weight {
  explicit Weight(const Node& node) {
    if (node.op != &kDense || node.constant || !node.operand(1).node().constant) return;
    for (value = node.operand(1); value.node().op == &kPermute; value = value.node().operand(0))
      is_transposed = is_transposed != (value.node().args[1].integers()[0] != 0);
  }

  Value value;
  bool is_transposed = false;
};

class Widener {
 public:
  // Products that follow each other share it.
  Value widened(Value weight, Value occasion) {
    if (!weight.is(last_)) copies_.clear();
    last_ = weight;
    return copy(weight, occasion, 0);
  }

 private:
  Value copy(Value x, Value occasion, int depth) {  // NOLINT(misc-no-recursion): up to kDeepestRecipe
    const Node& node = x.node();
    if (const auto found = copies_.find(&node); found != copies_.end()) return found->second;
    if (node.op == &kScalar) return x;
    if (node.op == &kConstant || node.results.size() > 1 || depth == kDeepestRecipe) {
      return node.results.size() > 1 ? anew(x, occasion) : copies_[&node] = anew(x, occasion);
    }
    // NOLINTNEXTLINE(misc-no-recursion)
    const auto args = changed_args(node, [&](Value operand) { return copy(operand, occasion, depth + 1); });
    return copies_[&node] = Tracer::current().add_like(node, args).result();
  }

  Value last_;
  std::unordered_map<const Node*, Value> copies_;
};

// A bit for each way that a weight is multiplied by. It is empty if too few have both.
using Ways = std::unordered_map<const ValueData*, int>;
constexpr int kBothWays = 3;

Ways find_ways() {
  Ways ways;
  int64_t elements = 0;
  for (const Node* node : Tracer::current().graph().nodes) {
    const Weight weight(*node);
    if (!weight.value.defined()) continue;
    int& own = ways[weight.value.operator->()];
    const int before = std::exchange(own, own | (weight.is_transposed ? 2 : 1));
    if (before != kBothWays && own == kBothWays) elements += weight.value.numel().estimate();
  }
  return elements < kFewestElements ? Ways() : ways;
}

}  // namespace

bool streams_quantized_weights() {
  const auto holds_codes = [](const Node* node) {
    return node->op == &kConstant && element_size(node->result().dtype()) == 1 &&
           is_integer(node->result().dtype());
  };
  return !find_ways().empty() && std::ranges::any_of(Tracer::current().graph().nodes, holds_codes);
}

void stream_frozen_weights() {
  Ways ways = find_ways();
  if (ways.empty()) return;
  Widener widener;
  for (Node* node : take_nodes()) {
    enter(*node);
    const Weight weight(*node);
    if (!weight.value.defined() || ways[weight.value.operator->()] != kBothWays) {
      keep(*node);
      continue;
    }
    const Value matrix = widener.widened(weight.value, node->operand(0));
    replace(*node,
            call(kMatmul, {node->operand(0), weight.is_transposed ? matrix : transpose(matrix, 0, 1)}));
  }
  follow_results();
}

}  // namespace taper

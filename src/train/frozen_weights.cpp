#include "train/frozen_weights.h"

#include <unordered_map>
#include <utility>

#include "grad/anew.h"
#include "grad/reverse.h"
#include "graph/changed_args.h"
#include "lower/rebuild.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

constexpr int64_t kFewestElements = 1 << 22;
constexpr int64_t kPartElements = 1 << 22;
constexpr int kRepaysPacking = 4;  // products each way
constexpr int kDeepestRecipe = 32;

// A product's constant weight, before any transposes.
struct Weight {
  explicit Weight(const Node& node) {
    if (node.op != &kDense || node.constant || !node.operand(1).node().constant) return;
    for (value = node.operand(1); value.node().op == &kPermute; value = value.node().operand(0))
      is_transposed = is_transposed != (value.node().args[1].integers()[0] != 0);
  }

  bool needs_widening() const {
    return value.node().op != &kConstant || value.dtype() != compute_type(value.dtype());
  }

  Value value;
  bool is_transposed = false;
};

// Some rows of a weight, made anew from what the file holds.
class Widener {
 public:
  Widener(Value weight, Value occasion, SymInt start, SymInt count)
      : rows_(weight.size(0)),
        start_(start),
        count_(count),
        occasion_(occasion),
        matrix(part_of(weight, 0)) {}

 private:
  // NOLINTBEGIN(misc-no-recursion): up to kDeepestRecipe
  Value part_of(Value x, int depth) {
    if (count_.is(rows_)) return whole(x, depth);
    const Node& node = x.node();
    if (const auto found = parts_.find(x.operator->()); found != parts_.end()) return found->second;
    const auto inner = [&](Value operand) {
      return has_rows(operand) ? part_of(operand, depth + 1) : whole(operand, depth + 1);
    };
    const Shape shape = x.shape().with(0, count_);
    Value part;
    if (depth < kDeepestRecipe) {
      const bool keeps_rows = node.op->role == Role::kPointwise ||
                              ((node.op == &kConcat || node.op == &kSlice) && node.args[1].integer() != 0);
      if (keeps_rows) part = call_boxed(*node.op, changed_args(node, inner)).tensor();
      if (node.op == &kExpand && (node.operand(0).rank() == x.rank() || !has_rows(node.operand(0))))
        part = broadcast_to(inner(node.operand(0)), shape);
      if (node.op == &kReshape && has_rows(node.operand(0))) part = reshape(inner(node.operand(0)), shape);
    }
    return parts_[x.operator->()] = part.defined() ? part : slice(whole(x, depth), 0, start_, count_);
  }

  Value whole(Value x, int depth) {
    const Node& node = x.node();
    if (const auto found = wholes_.find(x.operator->()); found != wholes_.end()) return found->second;
    if (node.op == &kScalar) return x;
    if (node.op == &kConstant || node.results.size() > 1 || depth >= kDeepestRecipe)
      return wholes_[x.operator->()] = anew(x, occasion_);
    const auto args = changed_args(node, [&](Value operand) { return whole(operand, depth + 1); });
    return wholes_[x.operator->()] = Tracer::current().add_like(node, args).result();
  }
  // NOLINTEND(misc-no-recursion)

  bool has_rows(Value x) const { return x.rank() > 0 && x.size(0).is(rows_); }

  SymInt rows_;
  SymInt start_;
  SymInt count_;
  Value occasion_;
  std::unordered_map<const ValueData*, Value> wholes_;
  std::unordered_map<const ValueData*, Value> parts_;

 public:
  const Value matrix;
};

// A large weight that must be widened, such as a language model's head, is never held whole.
Value streamed_product(Value x, const Weight& weight) {
  const SymInt rows = weight.value.size(0);
  const int64_t parts =
      weight.needs_widening()
          ? std::min(ceil_div(weight.value.numel().estimate(), kPartElements), rows.estimate())
          : 1;
  std::vector<Value> results;
  for (int64_t part = 0; part < std::max<int64_t>(parts, 1); ++part) {
    const SymInt start = parts > 1 ? rows * part / parts : 0;
    const SymInt count = parts > 1 ? rows * (part + 1) / parts - start : rows;
    const Value matrix = Widener(weight.value, x, start, count).matrix;
    results.push_back(weight.is_transposed
                          ? call(kDense, {slice(x, 1, start, count), transpose(matrix, 0, 1)})
                          : call(kDense, {x, matrix}));
  }
  if (!weight.is_transposed) return results.size() > 1 ? concat(results, 1) : results[0];
  Value total;
  for (const Value result : results) accumulate(total, result);
  return total;
}

// How often each weight is multiplied by, as it is and transposed.
using Uses = std::unordered_map<const ValueData*, std::array<int, 2>>;

// It is empty if too few have both ways.
Uses find_uses() {
  Uses uses;
  int64_t elements = 0;
  for (const Node* node : Tracer::current().graph().nodes) {
    const Weight weight(*node);
    if (!weight.value.defined()) continue;
    std::array<int, 2>& own = uses[weight.value.operator->()];
    if (own[weight.is_transposed ? 1 : 0]++ == 0 && own[weight.is_transposed ? 0 : 1] > 0)
      elements += weight.value.numel().estimate();
  }
  return elements < kFewestElements ? Uses() : uses;
}

}  // namespace

bool has_quantized_weights() {
  int64_t codes = 0;
  for (const Node* node : Tracer::current().graph().nodes) {
    if (node->op == &kConstant && element_size(node->result().dtype()) == 1 &&
        is_integer(node->result().dtype()))
      codes += node->result().numel().estimate();
  }
  return codes >= kFewestElements;
}

void stream_frozen_weights() {
  Uses uses = find_uses();
  if (uses.empty()) return;
  for (Node* node : take_nodes()) {
    enter(*node);
    const Weight weight(*node);
    const int times = weight.value.defined() ? std::ranges::min(uses[weight.value.operator->()]) : 0;
    if (times == 0 || (times >= kRepaysPacking && !weight.needs_widening())) {
      keep(*node);
      continue;
    }
    replace(*node, streamed_product(node->operand(0), weight));
  }
  follow_results();
}

}  // namespace taper

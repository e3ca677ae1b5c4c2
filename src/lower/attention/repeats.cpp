#include "lower/attention/repeats.h"

#include <numeric>

#include "graph/rules.h"
#include "ops/elementwise/promotion.h"
#include "ops/layout/views.h"
#include "ops/products/attention.h"

// NOLINTBEGIN(misc-no-recursion): the walk has a number of steps
namespace taper {
namespace {

constexpr int kSteps = 16;

bool is_broadcast(const Node& node, int64_t dim) {
  return node.op == &kExpand && node.operand(0).size(dim).is(1);
}

// The dimension of the first operand whose steps are those of `dim` in the result, or -1.
int64_t dim_before(const Node& node, int64_t dim) {
  if (node.op == &kPermute) return node.args[1].integers()[dim];
  if (node.op == &kCast || node.op == &kExpand) return dim;
  if (node.op == &kSlice) return node.args[1].integer() != dim ? dim : -1;
  if (node.op != &kReshape) return -1;
  const Shape& from = node.operand(0).shape();
  const SymInt inner = product(node.result().shape().slice(dim + 1));
  for (int64_t at = from.size() - 1; at >= 0; --at) {
    if (!from[at].is(1) && product(from.slice(at + 1)).is(inner)) return at;
  }
  return -1;
}

// The length of the runs of equal items that `x` has along `dim`.
int64_t repeats_of(Value x, int64_t dim, int steps = kSteps) {
  if (steps == 0 || !x.size(dim).is_constant() || x.size(dim).is(0)) return 1;
  const int64_t size = x.size(dim).bits();
  if (is_broadcast(x.node(), dim)) return size;
  const int64_t before = dim_before(x.node(), dim);
  return before < 0 ? 1 : std::gcd(size, repeats_of(x.node().operand(0), before, steps - 1));
}

// One item of each such run.
Value thinned(Value x, int64_t dim, int64_t run) {
  const Node& node = x.node();
  const Shape shape = x.shape().with(dim, x.size(dim) / run);
  if (is_broadcast(node, dim)) return broadcast_to(node.operand(0), shape);
  const Value operand = thinned(node.operand(0), dim_before(node, dim), run);
  if (node.op == &kReshape) return reshape(operand, shape);
  return node.op == &kExpand ? broadcast_to(operand, shape) : replay(node, operand);
}

Arg attend_in_groups(const Node& node) {
  const auto [key, value] = without_repeated_heads(node.operand(1), node.operand(2));
  if (key.is(node.operand(1))) return {};
  const std::span<Arg> args = Tracer::current().region().copy<Arg>(node.args);
  args[1] = key;
  args[2] = value;
  return Tracer::current().add_like(node, args).result();
}

}  // namespace

std::array<Value, 2> without_repeated_heads(Value key, Value value) {
  const int64_t run = std::gcd(repeats_of(key, 1), repeats_of(value, 1));
  if (run == 1) return {key, value};
  return {thinned(key, 1, run), thinned(value, 1, run)};
}

extern constexpr Rewrite kAttendInGroups =
    declining_cleanly(rewrite(Entry::Kind::kFusion, kAttention, attend_in_groups));
extern constexpr Rewrite kAttendInGroupsInBFloat16 =
    declining_cleanly(rewrite(Entry::Kind::kFusion, kAttentionInBFloat16, attend_in_groups));

}  // namespace taper
// NOLINTEND(misc-no-recursion)

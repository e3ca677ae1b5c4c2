// Attention over a cache, as one operator or as a product, a softmax and a product, reads it where it lies.
#include "graph/layout.h"
#include "graph/rules.h"
#include "lower/attention/repeats.h"
#include "ops/ops.h"
#include "ops/products/attention.h"
#include "ops/products/matmul.h"
#include "ops/reductions/softmax.h"

namespace taper {
namespace {

enum class History : uint8_t {
  kNone,
  kAppended,  // an input with more joined to it
  kUpdated,   // an input with some slots overwritten
};

History history_of(Value x) {
  History found = History::kNone;
  for (int steps = 0; steps < 32; ++steps) {
    const Node& node = x.node();
    const Role role = node.op->role;
    if (role == Role::kInput) return found;
    const bool updates = role == Role::kUpdate || role == Role::kInsert;
    if (!updates && role != Role::kConcat && role != Role::kView && node.op != &kCast) break;
    if (found == History::kNone && updates) found = History::kUpdated;
    if (found == History::kNone && role == Role::kConcat) found = History::kAppended;
    if (node.args[0].flat().empty()) break;
    x = node.args[0].flat()[0].tensor();
  }
  return History::kNone;
}

bool is_half(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }

// Before the cast that widened it, which may lie behind views.
Value as_stored(Value x, int steps = kMaxRank) {  // NOLINT(misc-no-recursion)
  const Node& node = x.node();
  if (node.op == &kCast && is_half(node.dtype())) return node.operand(0);
  if (node.op->role != Role::kView || steps == 0) return x;
  const Value stored = as_stored(node.operand(0), steps - 1);
  return stored.is(node.operand(0)) ? x : replay(node, stored);
}

// With one row for all that a broadcast makes equal, so that nothing is done to the copies.
Value distinct_rows(Value mask) {
  mask = as_stored(mask);
  const Layout layout = view_source(mask).layout;
  for (int64_t dim = 0; dim < 3; ++dim) {
    if (layout.strides[dim].is(0) && known(mask.size(dim) > 0)) mask = slice(mask, dim, 0, 1);
  }
  return is_half(mask.dtype()) ? cast(mask, DType::kFloat32) : mask;
}

struct Attended {
  Value query{};
  Value key{};
  Value value{};
  Value mask{};
  Scalar scale = 1;
  bool is_plain_softmax = false;
};

// As [batch, queries, heads, depth].
Value attend_in_place(const Attended& parts) {
  const auto [key, value] = without_repeated_heads(as_stored(parts.key), as_stored(parts.value));
  Value mask = parts.mask;
  Value visible;
  if (mask.defined()) {
    const Value rows = distinct_rows(mask);
    // float16 cannot mask by more, and its scores overflow before they make up for it.
    const double gap = key.dtype() == DType::kFloat16 ? 6e4 : 1e8;
    if (history_of(key) == History::kUpdated && history_of(value) == History::kUpdated &&
        !Tracer::current().catalog().modes().exact)
      visible = broadcast_to(call(kVisibleKeys, {rows, gap}), mask.shape().with(3, 2));
    mask = broadcast_to(rows, mask.shape());
  }
  return call(kCachedAttention,
              {parts.query, key, value, mask, visible, parts.scale, parts.is_plain_softmax});
}

// The other kernel packs all keys first, which a few queries do not repay.
bool is_worth_reading_in_place(Value value, SymInt queries, SymInt depth) {
  constexpr int64_t kFewQueries = 4;
  constexpr int64_t kManyKeys = 32;
  if (!known((depth > 0) & (value.size(-1) > 0))) return false;
  return history_of(value) != History::kNone ||
         (known(queries <= kFewQueries) && value.size(-2).estimate() >= kManyKeys);
}

Arg attend_to_cache(const Node& node) {
  const Value query = node.operand(0);
  const Scalar causal = node.args[4].number();
  if (!causal.is(0) || !is_worth_reading_in_place(node.operand(2), query.size(2), query.size(3))) return {};
  return attend_in_place({query, node.operand(1), node.operand(2), node.operand(3), node.args[5].number()});
}

// The node behind roundings and behind reshapes that keep the matrices, if nothing else uses any of them.
const Node* sole_maker(Value x, const Shape& like) {
  for (; x->uses == 1; x = x.node().operand(0)) {
    const Node& node = x.node();
    if (node.op == &kReshape ||
        (node.op == &kCast && (is_half(node.dtype()) || node.dtype() == DType::kFloat32)))
      continue;
    const bool has_rows = x.rank() >= 2 && x.size(-1).is(like.back());
    return has_rows && (node.op == &kSoftmax || x.size(-2).is(like[like.size() - 2])) ? &node : nullptr;
  }
  return nullptr;
}

// matmul(query, keys) * scale, from the node that gives it.
const Node* scoring_product(const Node* node, const Shape& like, Scalar& scale) {
  if (node != nullptr && (node->op == &kMul || node->op == &kDiv)) {
    const Maybe<Scalar> number = number_in(node->operand(1));
    if (!number || !number->is_constant() || !std::isnormal(static_cast<float>(1 / number->real())))
      return nullptr;
    scale = node->op == &kMul ? number->real() : 1 / number->real();
    node = sole_maker(node->operand(0), like);
  }
  return node != nullptr && node->op == &kMatmul && node->dtype() == DType::kFloat32 ? node : nullptr;
}

Arg fuse_spelt_out_attention(const Node& summing) {
  const Shape& like = summing.operand(0).shape();
  const Node* const softmax = sole_maker(summing.operand(0), like);
  if (softmax == nullptr || softmax->op != &kSoftmax) return {};
  Attended parts{.value = summing.operand(1), .is_plain_softmax = true};
  const Node* const scores = sole_maker(softmax->operand(0), like);
  const Node* scoring = scoring_product(scores, like, parts.scale);
  for (int side = 0; scoring == nullptr && scores != nullptr && scores->op == &kAdd && side < 2; ++side) {
    parts.scale = 1;
    parts.mask = scores->operand(1 - side);
    scoring = scoring_product(sole_maker(scores->operand(side), like), like, parts.scale);
  }
  if (scoring == nullptr || scores->dtype() != DType::kFloat32 ||
      !is_worth_reading_in_place(parts.value, like[like.size() - 2], scoring->operand(0).size(-1)))
    return {};

  const Shape& whole = scores->result().shape();
  const SymInt heads = whole.size() > 2 ? whole[whole.size() - 3] : 1;
  const SymInt batch = product(whole.slice(0, std::max<int64_t>(whole.size() - 3, 0)));
  const auto by_heads = [&](Value x) { return reshape(x, {batch, heads, x.size(-2), x.size(-1)}); };
  parts.query = by_heads(scoring->operand(0));
  parts.key = transpose(by_heads(scoring->operand(1)), 2, 3);
  parts.value = by_heads(parts.value);
  if (parts.mask.defined()) parts.mask = by_heads(parts.mask);
  return reshape(transpose(attend_in_place(parts), 1, 2), summing.result().shape());
}

// Above the one for bfloat16.
constexpr int kCachePriority = 20;

}  // namespace

extern constexpr Rewrite kAttendToCache =
    declining_cleanly(rewrite(Entry::Kind::kSpecialPath, kAttention, attend_to_cache, kCachePriority));

// It leaves out the roundings between its parts.
extern constexpr Rewrite kFuseSpeltOutAttention = declining_cleanly(
    rewrite(Entry::Kind::kSpecialPath, kMatmul, fuse_spelt_out_attention, 0, Rewrite::When::kUnlessExact));

}  // namespace taper

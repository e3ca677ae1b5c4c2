#include "shard/likeness.h"

#include <unordered_map>
#include <utility>
#include <vector>

#include "ops/ops.h"

namespace taper::shard {
namespace {

size_t place_among_results(Value value) {
  const std::span<const Value> results = value.node().results;
  return std::ranges::find_if(results, [&](Value result) { return result.is(value); }) - results.begin();
}

// The value that has the same elements in the same order, and that a primitive computes.
Value content_of(Value value) {
  while (true) {
    const Node& node = value.node();
    const bool may_be_idle = node.op == &kExpand || (node.op == &kSlice && node.args[4].size().is(1));
    if (!node.expansion.empty()) {
      value = node.expansion[place_among_results(value)];
    } else if (node.op == &kReshape || (may_be_idle && identical(value.shape(), node.operand(0).shape()))) {
      value = node.operand(0);
    } else {
      return value;
    }
  }
}

using ValuePairs = std::vector<std::pair<Value, Value>>;

// Tensors are left in `pending`.
bool same_argument(const Arg& a, const Arg& b, ValuePairs& pending) {
  if (a.kind() != b.kind()) return false;
  switch (a.kind()) {
    case Arg::Kind::kTensor: pending.emplace_back(a.tensor(), b.tensor()); return true;
    case Arg::Kind::kNumber:
      return a.number().category() == b.number().category() &&
             a.number().is_constant() == b.number().is_constant() && a.number().bits() == b.number().bits();
    case Arg::Kind::kString: return a.string() == b.string();
    case Arg::Kind::kPointer: return a.pointer() == b.pointer();
    case Arg::Kind::kList:
      return std::ranges::equal(a.items(), b.items(),
                                [&](const Arg& x, const Arg& y) { return same_argument(x, y, pending); });
    default: return true;
  }
}

}  // namespace

bool computed_alike(Values these, Values those) {
  if (these.size() != those.size()) return false;
  ValuePairs pending;
  for (size_t at = 0; at < these.size(); ++at) pending.emplace_back(these[at], those[at]);
  std::unordered_map<const Node*, const Node*> compared;
  while (!pending.empty()) {
    auto [a, b] = pending.back();
    pending.pop_back();
    if (!identical(a.shape(), b.shape())) return false;
    a = content_of(a);
    b = content_of(b);
    if (a.is(b)) continue;
    const Node& node = a.node();
    if (node.op != b.node().op || node.op->has_effect() || place_among_results(a) != place_among_results(b))
      return false;
    if (std::exchange(compared[&node], &b.node()) == &b.node()) continue;
    const auto same = [&](const Arg& x, const Arg& y) { return same_argument(x, y, pending); };
    if (!std::ranges::equal(node.args, b.node().args, same)) return false;
  }
  return true;
}

}  // namespace taper::shard

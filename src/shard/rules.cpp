#include "shard/rules.h"

#include "core/fail.h"
#include "graph/changed_args.h"
#include "graph/rules.h"
#include "shard/redistribute.h"

namespace taper::shard {
namespace {

const ShardingRule* rule_of(const Catalog& catalog, const Operator& op) {
  static constexpr ShardingRule kAllAlike = {{}, all_alike};
  if (op.role == Role::kPointwise || op.role == Role::kInput || op.role == Role::kConstant) return &kAllAlike;
  return static_cast<const ShardingRule*>(catalog.find(Entry::Kind::kSharding, op, {}, {}));
}

}  // namespace

bool has_rule(const Catalog& catalog, const Operator& op) { return rule_of(catalog, op) != nullptr; }

std::vector<Value> ports_of(const Node& node) {
  std::vector<Value> ports;
  node.for_each_operand([&](const Arg& operand) { ports.push_back(operand.tensor()); });
  ports.insert(ports.end(), node.results.begin(), node.results.end());
  return ports;
}

Split split_through(const Node& node, Values ports, int64_t port, const Placement& cut) {
  const ShardingRule* const rule = rule_of(Tracer::current().catalog(), *node.op);
  if (rule == nullptr) return {};
  Split split = rule->split({node, ports, port, cut.dim, block_of(ports[port].type(), cut)});
  if (!split.empty() && split.size() != ports.size())
    fail("the sharding rule of {} places {} of its {} tensors", node.op->name(), split.size(), ports.size());
  for (size_t at = 0; at < split.size(); ++at) {
    if (split[at].is_shard() && block_of(ports[at].type(), split[at]).is(0)) return {};
  }
  return split;
}

bool passes_partial_sums(const Node& node) {
  return is_linear(node, [](Value /*operand*/) { return true; }) && node.results.size() == 1 &&
         known(node.result().numel() <= ports_of(node)[0].numel());
}

std::span<Arg> with_operands(const Node& node, Values operands) {
  const Value* next = operands.data();
  return changed_args(node, [&](Value /*old*/) { return *next++; });
}

std::vector<Value> apply_split(const Node& node, const Split& split, Values operands, const MeshAxis& axis) {
  const std::span<const Placement> placed = std::span(split).subspan(operands.size());
  const auto result_type = [&](size_t at) { return local_type(node.results[at].type(), placed[at], axis); };
  const auto cut = std::ranges::find_if(split, &Placement::is_shard);
  std::vector<Value> results;
  if (cut != split.end() && share_of(cut->units, axis.size, axis.rank).count == 0) {
    for (size_t at = 0; at < placed.size(); ++at)
      results.push_back(neutral(result_type(at), placed[at].reduction));
    return results;
  }
  const std::span<Arg> args = with_operands(node, operands);
  const ShardingRule* const rule = rule_of(Tracer::current().catalog(), *node.op);
  Arg made;
  if (cut != split.end() && rule != nullptr && rule->localize != nullptr)
    made =
        rule->localize({node, split, args, result_type(0), share_of(cut->units, axis.size, axis.rank).first});
  if (made.is_none()) made = call_boxed(*node.op, args);
  for (const Arg& result : made.flat()) results.push_back(result.tensor());
  return results;
}

}  // namespace taper::shard

#include "shard/cost.h"

#include <bit>
#include <unordered_map>

#include "graph/rules.h"
#include "ops/indexing/indexing.h"
#include "shard/exchange.h"

namespace taper::shard {
namespace {

// Fixed, so that ranks on different machines choose the same plan.
constexpr double kFlopsPerSecond = 50e9;
constexpr double kActivationBytesPerSecond = 40e9;
constexpr double kWeightBytesPerSecond =
    5e9;  // half of what memory gives: the rest is the price of holding them
constexpr double kLinkBytesPerSecond = 2e9;
constexpr double kLinkLatencySeconds = 20e-6;
constexpr double kUnfusedSlowdown = 3;

double elements_in(Value value) {
  double count = 1;
  for (const SymInt size : value.shape()) count *= static_cast<double>(size.estimate());
  return count;
}

double bytes_in(Value value) { return elements_in(value) * static_cast<double>(element_size(value.dtype())); }

double largest_share(const Placement& placement, int64_t ranks) {
  if (!placement.is_shard()) return 1;
  return static_cast<double>(share_of(placement.units, ranks, 0).count) /
         static_cast<double>(placement.units);
}

double largest_share(const Split& split, int64_t ranks) {
  const auto cut = std::ranges::find_if(split, &Placement::is_shard);
  return cut != split.end() ? largest_share(*cut, ranks) : 1;
}

double part_seconds(const Node& node, bool fused) {
  if (node.op->role == Role::kView || node.results.empty()) return 0;
  const std::optional<SymInt> counted = flops_of(node);
  const double flops = counted ? static_cast<double>(counted->estimate()) : elements_in(node.result());
  const double seconds = flops / kFlopsPerSecond;
  return fused ? seconds : kUnfusedSlowdown * (seconds + bytes_in(node.result()) / kActivationBytesPerSecond);
}

bool is_looked_up(const Task& task, ValueId table) {
  return std::ranges::any_of(task.parts, [&](const Application& part) {
    return part.node->op == &kGather && part.ports[0] == table;
  });
}

double port_seconds(const Outline& outline, const Task& task, ValueId id, const Placement& placement,
                    int64_t ranks) {
  const Value value = outline.values[id].value;
  Value stored = value;
  for (int64_t depth = 0; depth < kMaxRank && stored.node().op->role == Role::kView; ++depth)
    stored = stored.node().operand(0);
  const bool is_weight = value.node().constant;
  // A table is used where it lies in the file, and only a run of its rows spares a rank any pages.
  const double share =
      is_weight && placement.dim > 0 && is_looked_up(task, id) ? 1 : largest_share(placement, ranks);
  return std::min(bytes_in(value) * share, bytes_in(stored)) /
         (is_weight ? kWeightBytesPerSecond : kActivationBytesPerSecond);
}

double inner_exchange_seconds(const Outline& outline, const Task& task, const Choice& choice, int64_t ranks) {
  std::unordered_map<ValueId, Placement> made;
  double seconds = 0;
  for (size_t at = 0; at < task.parts.size(); ++at) {
    const Application& part = task.parts[at];
    for (size_t port = 0; port < part.ports.size(); ++port) {
      const Placement placement = choice.parts[at].empty() ? Placement() : choice.parts[at][port];
      Placement& held = made.try_emplace(part.ports[port], placement).first->second;
      seconds += redistribution_seconds(outline.values[part.ports[port]].value, held, placement, ranks);
      if (placement.is_whole()) held = placement;
    }
  }
  return seconds;
}

}  // namespace

double task_seconds(const Outline& outline, const Task& task, const Choice* choice, bool fused,
                    int64_t ranks) {
  if (task.free || task.node->op->role == Role::kView) return 0;
  if (task.is_state) {
    const double share = choice != nullptr ? largest_share(choice->ports, ranks) : 1;
    return bytes_in(task.node->result()) * share / kWeightBytesPerSecond;
  }
  double seconds = fused ? 0 : inner_exchange_seconds(outline, task, *choice, ranks);
  for (size_t at = 0; at < task.parts.size(); ++at)
    seconds += part_seconds(*task.parts[at].node, fused) *
               (choice != nullptr ? largest_share(choice->parts[at], ranks) : 1);
  for (size_t port = 0; port < task.ports.size(); ++port)
    seconds += port_seconds(outline, task, task.ports[port],
                            choice != nullptr ? choice->ports[port] : Placement(), ranks);
  return seconds;
}

double redistribution_seconds(Value whole, const Placement& from, const Placement& to, int64_t ranks) {
  if (from.is_whole() || from == to) return 0;
  const auto rounds = static_cast<double>(std::bit_width(static_cast<uint64_t>(ranks - 1)));
  const Placement reached = from.is_shard() && from.dim == to.dim ? Placement() : to;
  return rounds * kLinkLatencySeconds +
         bytes_sent(bytes_in(whole), from, reached, ranks) / kLinkBytesPerSecond;
}

}  // namespace taper::shard

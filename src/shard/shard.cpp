#include "shard/shard.h"

#include <unordered_map>

#include "core/fail.h"
#include "lower/passes.h"
#include "lower/rebuild.h"
#include "shard/search.h"

namespace taper::shard {
namespace {

SymInt settled(SymInt size) {
  return Symbols::current().facts(size).known_after < 0 ? SymInt(size.estimate()) : size;
}

void settle_sizes(int64_t symbols) {
  for (int64_t row = 0; row < symbols; ++row) SymInt::of_row(row).fixed();
  for (Node* node : Tracer::current().graph().nodes) {
    for (const Value result : node->results) {
      for (SymInt& size : result->type.shape) size = settled(size);
    }
    for (Arg& arg : node->args) {
      for (Arg& item : arg.flat()) {
        if (item.kind() == Arg::Kind::kNumber && item.number().category() == Category::kInteger &&
            !item.number().is_constant())
          item = settled(item.size());
      }
    }
  }
}

// A source, and what this rank has of it after the axes so far.
struct Followed {
  Placed placed;
  Value local;
  const Placed* pin = nullptr;
};

void require_possible(const Placed& pin, Value source, size_t axes) {
  if (pin.placements.size() != axes)
    fail("the plan gives '{}' {} placements, but the mesh has {} dimensions", pin.name, pin.placements.size(),
         axes);
  for (const Placement& placement : pin.placements) {
    if (!placement.is_shard()) continue;
    if (placement.dim >= source.rank() || source.size(placement.dim).bits() % placement.blocks != 0)
      fail("the plan asks for {} of '{}', which is {}", placement, pin.name, source);
  }
}

std::vector<Followed> sources_of(const Graph& graph, std::span<const Placed> pins, size_t axes) {
  std::unordered_map<int64_t, const Placed*> by_input;
  for (const Placed& pin : pins) by_input[pin.input] = &pin;
  std::vector<Followed> sources;
  for (const Node* node : graph.nodes) {
    if (node->op->role != Role::kInput && node->op->role != Role::kConstant) continue;
    const int64_t input = node->args[0].integer();
    const Placed* const pin = by_input[input];
    if (pin != nullptr) require_possible(*pin, node->result(), axes);
    sources.push_back({{input, {}, std::vector<Placement>(axes)}, node->result(), pin});
  }
  return sources;
}

void require_followed(const Followed& source, const Placement& asked, std::span<const Placement> in_use) {
  const auto is_asked = [&](const Placement& placement) { return placement.same_cut(asked); };
  if (!asked.is_shard() || !source.local.node().constant || in_use.empty() ||
      std::ranges::any_of(in_use, is_asked))
    return;
  if (source.local.size(asked.dim).bits() <= asked.blocks) return;  // there is nothing to share out
  fail(
      "the plan asks for {} of '{}', but its operators cannot take it so, or not with the plan's other "
      "placements",
      asked, source.pin->name);
}

// Each axis shards the graph that the one before it has left.
std::vector<int64_t> shard_along(const MeshAxis& axis, size_t index, std::span<Followed> sources) {
  for (const Followed& source : sources) source.local->note.outline_id = kNothing;
  const Outline outline = take_outline();
  std::vector<Pin> pins;
  for (const Followed& source : sources) {
    if (source.pin != nullptr && source.local->note.outline_id != kNothing)
      pins.push_back({source.local->note.outline_id, source.pin->placements[index]});
  }
  const Seams seams = find_seams(outline, pins);
  const Assignment assignment = choose(outline, seams, pins, axis.size);
  Holdings holdings = localize(outline, assignment, axis);
  for (Followed& source : sources) {
    const ValueId id = source.local->note.outline_id;
    if (id == kNothing) continue;
    const std::vector<Placement> in_use = placements_in_use(outline, seams, assignment, id);
    if (source.pin != nullptr) require_followed(source, source.pin->placements[index], in_use);
    if (in_use.size() > 1) source.placed.uniform = false;
    if (in_use.size() == 1) source.local = holdings.get(id, source.placed.placements[index] = in_use[0]);
  }
  remove_dead_nodes();
  std::vector<int64_t> units;
  for (const Choice* choice : assignment) {
    if (choice == nullptr) continue;
    if (const int64_t count = seams.all[choice->seam].units; std::ranges::find(units, count) == units.end())
      units.push_back(count);
  }
  return units;
}

}  // namespace

std::vector<MeshAxis> axes_of(std::span<const int64_t> mesh, int64_t rank) {
  std::vector<MeshAxis> axes(mesh.size());
  for (size_t at = mesh.size(); at-- > 0; rank /= mesh[at]) axes[at] = {mesh[at], rank % mesh[at]};
  return axes;
}

Sharding shard_graph(std::span<const MeshAxis> mesh, std::span<const Placed> pins, int64_t symbols) {
  settle_sizes(symbols);
  remove_dead_nodes();
  std::vector<Followed> sources = sources_of(Tracer::current().graph(), pins, mesh.size());
  Sharding sharding;
  sharding.units.resize(mesh.size());
  for (size_t at = 0; at < mesh.size(); ++at) {
    if (mesh[at].size > 1) sharding.units[at] = shard_along(mesh[at], at, sources);
  }
  for (Followed& source : sources) sharding.sources.push_back(std::move(source.placed));
  return sharding;
}

}  // namespace taper::shard

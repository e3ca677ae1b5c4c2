#include "shard/shard.h"

#include <deque>
#include <optional>
#include <unordered_map>

#include "core/fail.h"
#include "lower/passes.h"
#include "lower/rebuild.h"
#include "shard/search.h"
#include "shard/sizes.h"

namespace taper::shard {
namespace {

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
    if (placement.dim >= source.rank() || !exact_quotient(source.size(placement.dim), placement.blocks))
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

bool cuts_dynamic_size(const Graph& graph, std::span<const Placed> pins) {
  for (const Node* node : graph.nodes) {
    if (node->op->role != Role::kInput) continue;
    const auto pin = std::ranges::find(pins, node->args[0].integer(), &Placed::input);
    if (pin == pins.end()) continue;
    for (const Placement& cut : pin->placements) {
      if (cut.is_shard() && cut.dim < node->result().rank() && !node->result().size(cut.dim).is_constant())
        return true;
    }
  }
  return false;
}

// Shards the graph that the axis before it has left.
class AxisSharder {
 public:
  // It takes the graph's nodes, and chooses the cuts.
  AxisSharder(const MeshAxis& axis, size_t index, std::span<Followed> sources, State& state)
      : axis_(axis), index_(index), sources_(sources), state_(state) {
    for (const Followed& source : sources) source.local->note.outline_id = kNothing;
    std::vector<int64_t> state_inputs;
    for (const auto& [input, placements] : state) state_inputs.push_back(input);
    outline_ = take_outline(state_inputs);
    std::vector<Pin> pins;
    for (const Followed& source : sources) {
      if (source.pin != nullptr && id_of(source) != kNothing)
        pins.push_back({id_of(source), source.pin->placements[index]});
    }
    seams_ = find_seams(outline_, pins);
    assignment_ = choose(outline_, seams_, pins, axis.size);
  }

  // A weight that the operators do not take as its pin asks, or null.
  const Followed* unfollowed() const {
    const auto found = std::ranges::find_if(sources_, [&](const Followed& own) { return !follows_pin(own); });
    return found != sources_.end() ? &*found : nullptr;
  }

  // Puts the nodes back as they were.
  void give_up() const {
    for (const Task& task : outline_.tasks) keep(*task.node);
  }

  void finish() {
    std::deque<Choice> kept;
    Holdings holdings = localize(outline_, with_state_as_kept(kept), axis_);
    for (Followed& source : sources_) {
      const ValueId id = id_of(source);
      if (id == kNothing) continue;
      const auto state = state_.find(source.placed.input);
      const std::vector<Placement> in_use = state != state_.end()
                                                ? std::vector{state->second[index_]}
                                                : placements_in_use(outline_, seams_, assignment_, id);
      if (in_use.size() > 1) source.placed.uniform = false;
      if (in_use.size() != 1) continue;
      if (in_use[0].is_shard() && !source.local.size(in_use[0].dim).is_constant())
        source.placed.uniform = false;
      source.local = holdings.get(id, source.placed.placements[index_] = in_use[0]);
    }
    remove_dead_nodes();
  }

  std::vector<int64_t> unit_counts() const {
    std::vector<int64_t> units;
    for (const Choice* choice : assignment_) {
      if (choice == nullptr) continue;
      if (const int64_t count = seams_.all[choice->seam].units;
          std::ranges::find(units, count) == units.end())
        units.push_back(count);
    }
    return units;
  }

 private:
  static ValueId id_of(const Followed& source) { return source.local->note.outline_id; }

  bool follows_pin(const Followed& source) const {
    if (source.pin == nullptr || id_of(source) == kNothing || !source.local.node().constant) return true;
    const Placement& asked = source.pin->placements[index_];
    if (!asked.is_shard()) return true;
    if (source.local.size(asked.dim).bits() <= asked.blocks.bits())
      return true;  // there is nothing to share out
    const std::vector<Placement> in_use = placements_in_use(outline_, seams_, assignment_, id_of(source));
    return in_use.empty() ||
           std::ranges::any_of(in_use, [&](const Placement& own) { return own.same_cut(asked); });
  }

  // Sessions may hold the state already. The search is not told so, since it must choose as it did then.
  Assignment with_state_as_kept(std::deque<Choice>& kept) {
    Assignment assignment = assignment_;
    for (int64_t task = 0; task < std::ssize(assignment); ++task) {
      if (!outline_.tasks[task].is_state) continue;
      std::vector<Placement>& placements = state_[outline_.tasks[task].node->args[0].integer()];
      const Placement chosen = assignment[task] != nullptr ? assignment[task]->ports[0] : Placement();
      if (placements.size() <= index_) {
        placements.resize(index_);
        placements.push_back(chosen);
      }
      const Placement& own = placements[index_];
      assignment[task] = own.is_whole() ? nullptr : &kept.emplace_back(Choice{kNothing, task, {own}, {}});
    }
    return assignment;
  }

  const MeshAxis& axis_;
  size_t index_;
  std::span<Followed> sources_;
  State& state_;
  Outline outline_;
  Seams seams_;
  Assignment assignment_;
};

}  // namespace

std::vector<MeshAxis> axes_of(std::span<const int64_t> mesh, int64_t rank) {
  std::vector<MeshAxis> axes(mesh.size());
  for (size_t at = mesh.size(); at-- > 0; rank /= mesh[at]) axes[at] = {mesh[at], rank % mesh[at]};
  return axes;
}

Sharding shard_graph(std::span<const MeshAxis> mesh, std::span<const Placed> pins, int64_t symbols,
                     State& state) {
  const Graph& graph = Tracer::current().graph();
  bool is_dynamic = symbols > 0 && !state.empty() && !cuts_dynamic_size(graph, pins);
  is_dynamic ? settle_known_sizes() : settle_all_sizes(symbols);
  remove_dead_nodes();
  std::vector<Followed> sources = sources_of(graph, pins, mesh.size());
  Sharding sharding;
  sharding.units.resize(mesh.size());
  for (size_t at = 0; at < mesh.size(); ++at) {
    if (mesh[at].size == 1) continue;
    std::optional<AxisSharder> sharder(std::in_place, mesh[at], at, sources, state);
    if (is_dynamic && sharder->unfollowed() != nullptr) {
      sharder->give_up();
      settle_all_sizes(symbols);
      is_dynamic = false;
      sharder.emplace(mesh[at], at, sources, state);
    }
    if (const Followed* source = sharder->unfollowed()) {
      fail(
          "the plan asks for {} of '{}', but its operators cannot take it so, or not with the plan's other "
          "placements",
          source->pin->placements[at], source->pin->name);
    }
    sharder->finish();
    sharding.units[at] = sharder->unit_counts();
  }
  for (Followed& source : sources) sharding.sources.push_back(std::move(source.placed));
  return sharding;
}

}  // namespace taper::shard

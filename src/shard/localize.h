// Writes the graph that one rank runs.
#pragma once

#include <unordered_map>
#include <vector>

#include "shard/seams.h"

namespace taper::shard {

// What a rank holds of each value. It adds a redistribution when a placement is first asked for.
class Holdings {
 public:
  Holdings(const Outline& outline, const MeshAxis& axis) : outline_(outline), axis_(axis) {}

  void add(ValueId id, const Placement& placement, Value local) { forms_[id].push_back({placement, local}); }
  Value get(ValueId id, const Placement& placement);

 private:
  struct Form {
    Placement placement;
    Value local;
  };

  const Outline& outline_;
  const MeshAxis& axis_;
  std::unordered_map<ValueId, std::vector<Form>> forms_;
};

// For each task, its choice, or null where it runs whole.
using Assignment = std::vector<const Choice*>;

// The placements that a value's users take it in, each once. If one needs it whole, the rest take their parts
// of that.
std::vector<Placement> wanted_placements(const Outline& outline, const Assignment& assignment, ValueId id);

// Whether a composite's own kernel gives its shard of the results from its shards of the operands.
bool stays_fused(const Outline& outline, const Choice& choice, const MeshAxis& axis);

// Fills the current graph, whose outputs and writes end up whole. State stays as its source is assigned.
Holdings localize(const Outline& outline, const Assignment& assignment, const MeshAxis& axis);

}  // namespace taper::shard

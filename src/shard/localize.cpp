#include "shard/localize.h"

#include "graph/sources.h"
#include "lower/rebuild.h"
#include "shard/likeness.h"
#include "shard/redistribute.h"
#include "shard/rules.h"
#include "taper/error.h"

namespace taper::shard {
namespace {

std::vector<Value> run_parts(const Outline& outline, const Choice& choice, Values operands,
                             const MeshAxis& axis) {
  const Task& task = outline.tasks[choice.task];
  Holdings inner(outline, axis);
  for (size_t port = 0; port < operands.size(); ++port)
    inner.add(task.ports[port], choice.ports[port], operands[port]);
  for (size_t at = 0; at < task.parts.size(); ++at) {
    const Application& part = task.parts[at];
    const Split split = choice.parts[at].empty() ? Split(part.ports.size()) : choice.parts[at];
    std::vector<Value> given;
    for (const ValueId operand : part.operands()) given.push_back(inner.get(operand, split[given.size()]));
    size_t port = given.size();
    for (const Value result : apply_split(*part.node, split, given, axis)) {
      inner.add(part.ports[port], split[port], result);
      ++port;
    }
  }
  std::vector<Value> results;
  for (const ValueId result : task.results())
    results.push_back(inner.get(result, choice.ports[operands.size() + results.size()]));
  return results;
}

// The composite itself on the shards, if that means just what its sharded parts do. Having no collective is
// not enough: a decomposition may count a dimension or number its positions, as a mean and a causal mask do.
std::vector<Value> run_fused(const Node& composite, Values operands, Values by_parts) {
  std::vector<Value> results;
  try {
    const Arg made = call_boxed(*composite.op, with_operands(composite, operands));
    for (const Arg& result : made.flat()) results.push_back(result.tensor());
  } catch (const Error&) {
    return {};  // its other arguments, such as a convolution's groups, describe the whole
  }
  return computed_alike(results, by_parts) ? results : std::vector<Value>();
}

std::vector<Value> run_task(const Outline& outline, const Choice& choice, Values operands,
                            const MeshAxis& axis) {
  const Task& task = outline.tasks[choice.task];
  if (!task.composite) return apply_split(*task.node, choice.ports, operands, axis);
  const std::vector<Value> by_parts = run_parts(outline, choice, operands, axis);
  const std::vector<Value> fused = run_fused(*task.node, operands, by_parts);
  return fused.empty() ? by_parts : fused;
}

void keep_whole(const Task& task, Holdings& holdings) {
  const ValueId* next = task.ports.data();
  task.node->for_each_operand([&](Arg& operand) { operand = holdings.get(*next++, {}); });
  keep(*task.node);
  for (const Value result : task.node->results) holdings.add(*next++, {}, result);
}

void hold_own_part(const Task& state, const Placement& placement, const MeshAxis& axis, Holdings& holdings) {
  const TensorType type = local_type(state.node->result().type(), placement, axis);
  holdings.add(state.ports[0], placement, source(kInput, state.node->args[0].integer(), type));
}

void set_results(const Outline& outline, const Assignment& assignment, Holdings& holdings) {
  Graph& graph = Tracer::current().graph();
  for (Value& output : graph.outputs) {
    if (output.defined()) output = holdings.get(output->note.outline_id, {});
  }
  for (Graph::Write& write : graph.writes) {
    const int64_t source = outline.values[write.input->note.outline_id].maker;
    const bool is_cut = outline.tasks[source].is_state && assignment[source] != nullptr;
    for (Value* side : {&write.input, &write.content})
      *side = holdings.get((*side)->note.outline_id, is_cut ? assignment[source]->ports[0] : Placement());
  }
}

}  // namespace

Value Holdings::get(ValueId id, const Placement& placement) {
  const std::vector<Form>& forms = forms_[id];
  auto found = std::ranges::find(forms, placement, &Form::placement);
  if (found != forms.end()) return found->local;
  found = std::ranges::find(forms, Placement(), &Form::placement);
  const Form from = found != forms.end() ? *found : forms.front();
  const Value local =
      redistribute(from.local, outline_.values[id].value.type(), from.placement, placement, axis_);
  add(id, placement, local);
  return local;
}

std::vector<Placement> wanted_placements(const Outline& outline, const Assignment& assignment, ValueId id) {
  if (outline.values[id].returned) return {Placement()};
  std::vector<Placement> wanted;
  for (const Use use : outline.values[id].uses) {
    if (assignment[use.task] == nullptr) return {Placement()};
    const Placement& placement = assignment[use.task]->ports[use.port];
    if (placement.is_whole()) return {placement};
    if (std::ranges::find(wanted, placement) == wanted.end()) wanted.push_back(placement);
  }
  return wanted;
}

bool stays_fused(const Outline& outline, const Choice& choice, const MeshAxis& axis) {
  const Scratch scratch;
  const Task& task = outline.tasks[choice.task];
  std::vector<Value> operands;
  for (const ValueId operand : task.operands()) {
    const Value whole = outline.values[operand].value;
    const Placement& placement = choice.ports[operands.size()];
    operands.push_back(placement.is_whole()
                           ? whole
                           : source(kInput, -1 - operand, local_type(whole.type(), placement, axis)));
  }
  return !run_fused(*task.node, operands, run_parts(outline, choice, operands, axis)).empty();
}

Holdings localize(const Outline& outline, const Assignment& assignment, const MeshAxis& axis) {
  Holdings holdings(outline, axis);
  for (size_t at = 0; at < outline.tasks.size(); ++at) {
    const Task& task = outline.tasks[at];
    const Choice* const choice = assignment[at];
    Tracer::current().set_origin(task.node->origin);
    // What is free is there whole as well, so it is never sent. Lowering drops the form that nothing uses.
    if (choice == nullptr || task.free) keep_whole(task, holdings);
    if (choice != nullptr && task.is_state) hold_own_part(task, choice->ports[0], axis, holdings);
    if (choice == nullptr || task.operands().empty()) continue;
    if (task.free && std::ranges::any_of(choice->ports, &Placement::is_partial)) continue;
    if (task.free && task.composite && !stays_fused(outline, *choice, axis)) continue;
    std::vector<Value> operands;
    for (const ValueId operand : task.operands())
      operands.push_back(holdings.get(operand, choice->ports[operands.size()]));
    size_t port = operands.size();
    for (const Value result : run_task(outline, *choice, operands, axis)) {
      const ValueId id = task.ports[port];
      holdings.add(id, choice->ports[port++], result);
      for (const Placement& wanted : wanted_placements(outline, assignment, id)) holdings.get(id, wanted);
    }
  }
  set_results(outline, assignment, holdings);
  return holdings;
}

}  // namespace taper::shard

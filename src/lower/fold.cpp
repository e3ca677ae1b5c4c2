#include <algorithm>
#include <utility>

#include "core/sizes/symbols.h"
#include "graph/sources.h"
#include "lower/passes.h"
#include "lower/planner.h"
#include "lower/rebuild.h"
#include "ops/layout/views.h"

namespace taper {
namespace {

bool stays_contiguous(const Node& view) {
  return view.op == &kReshape ||
         (view.op == &kSlice && view.args[1].size().is(0) && view.args[4].size().is(1));
}

// Marks what to store for a constant that a call uses. Views that enlarge it stay views, and a weight that
// is only reshaped, or cut to a run of its rows, is used where it lies.
void mark_for_folding(Value value) {
  if (!value.node().constant) return;
  Value stored = value;
  bool moves = false;
  for (; value.node().op->role == Role::kView; value = value.node().operand(0)) {
    const Value operand = value.node().operand(0);
    const bool enlarges = known(value.numel() > operand.numel());
    if (enlarges) stored = operand;
    moves = !enlarges && (moves || !stays_contiguous(value.node()));
  }
  const Role role = value.node().op->role;
  if (role != Role::kScalar && (moves || role != Role::kConstant)) stored->note.folded = true;
}

// The nodes that `value` needs, each after its operands.
Graph recipe_graph(Value value) {
  Graph recipe;
  recipe.outputs.push_back(value);
  std::vector<Node*> pending = {&value.node()};
  while (!pending.empty()) {
    Node* const node = pending.back();
    const size_t waiting = pending.size();
    node->for_each_operand([&](const Arg& operand) {
      if (!operand.tensor().node().needed) pending.push_back(&operand.tensor().node());
    });
    if (pending.size() > waiting) continue;
    pending.pop_back();
    if (!std::exchange(node->needed, true)) recipe.nodes.push_back(node);
  }
  for (Node* node : recipe.nodes) node->needed = false;
  return recipe;
}

void fold(Value value, Constants& constants, std::string& missing) {
  if (!constants.has_recipe(value->identity)) {
    const Symbols own_table;
    Graph recipe = recipe_graph(value);
    std::unique_ptr<HeapPlan> plan = make_plan(recipe, missing);
    if (missing.empty()) constants.add_recipe(value->identity, std::move(plan));
  }
  // The value changes places with a new constant, so that its users, later recipes too, need no change.
  const Value constant = source(kConstant, value->identity, value.type());
  for (Value& result : value.node().results) {
    if (result.is(value)) result = constant;
  }
  constant.node().results[0] = value;
  std::swap(value->node, constant->node);
}

}  // namespace

void fold_constants(Constants& constants, std::string& missing) {
  Graph& graph = Tracer::current().graph();
  const std::vector<Node*> nodes = take_nodes();
  for (Node* node : nodes) {
    node->needed = false;
    for (const Value result : node->results) result->note.folded = false;
    if (!node->constant)
      node->for_each_operand([](const Arg& operand) { mark_for_folding(operand.tensor()); });
  }
  for_each_result(graph, mark_for_folding);
  // Planning a recipe overwrites the notes.
  std::vector<Value> folded;
  for (Node* node : nodes) {
    for (const Value result : node->results) {
      if (result->note.folded) folded.push_back(result);
    }
  }
  for (const Value value : folded) fold(value, constants, missing);
  for (Node* node : nodes) keep(*node);
}

}  // namespace taper

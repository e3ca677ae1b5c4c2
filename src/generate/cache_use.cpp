#include "generate/cache_use.h"

#include <algorithm>
#include <vector>

#include "core/fork.h"
#include "graph/graph.h"
#include "lower/passes.h"
#include "ops/elementwise/pointwise.h"
#include "ops/elementwise/promotion.h"
#include "ops/indexing/indexing.h"
#include "ops/layout/views.h"

namespace taper {
namespace {

struct Provenance {
  bool varies = false;      // it depends on the values of inputs
  bool from_state = false;  // on those of inputs that the program writes
  bool counts = false;      // it is the positions or a counter, with no more done than adding
};

std::vector<Provenance> provenances(const Graph& graph, const Model::Impl& model, int64_t positions) {
  std::vector<Provenance> all(graph.nodes.size());
  for (const Node* node : graph.nodes) {
    Provenance& own = all[node->position];
    if (node->op->role == Role::kInput) {
      const int64_t input = node->args[0].integer();
      const bool is_written = std::ranges::binary_search(model.written, input);
      own = {true, is_written, input == positions || (is_written && is_integer(node->result_dtype()))};
      continue;
    }
    own.counts =
        node->op->role == Role::kView || node->op == &kCast || node->op == &kAdd || node->op == &kWrapIndex;
    node->for_each_operand([&](const Arg& arg) {
      const Provenance& operand = all[arg.tensor().node().position];
      own.varies |= operand.varies;
      own.from_state |= operand.from_state;
      own.counts &= operand.counts || !operand.varies;
    });
    own.counts &= own.varies;
  }
  return all;
}

// Clears `only_use` if anything else reads a value on the way.
Value before_casts_and_reshapes(Value x, bool& only_use) {
  for (; x.node().op == &kCast || x.node().op == &kReshape; x = x.node().operand(0)) only_use &= x->uses == 1;
  return x;
}

CacheUse examine(const Graph& graph, const Model::Impl& model, int64_t positions) {
  const std::vector<Provenance> all = provenances(graph, model, positions);
  const auto of = [&](Value value) { return all[value.node().position]; };
  // A counter that is taken modulo a size when it is stored serves a ring, which never fills.
  const bool counters_count = std::ranges::all_of(graph.writes, [&](const Graph::Write& write) {
    return !is_integer(write.input.dtype()) || of(write.content).counts;
  });
  CacheUse use{positions};
  for (const Node* node : graph.nodes) {
    if (node->op->role == Role::kItem && of(node->operand(0)).from_state) use.is_repeatable = false;
  }
  for (const auto& [input, content] : graph.writes) {
    if (content.is(input)) continue;
    // The write itself is one of the input's uses.
    if (!of(content).from_state && input->uses == 1) continue;
    bool only_use = true;
    const Node& update = before_casts_and_reshapes(content, only_use).node();
    only_use = input->uses == 2;
    const bool fills_slots = update.op == &kScatter && of(update.operand(2)).counts &&
                             before_casts_and_reshapes(update.operand(0), only_use).is(input);
    const bool by_counter = fills_slots && of(update.operand(2)).from_state;
    if (fills_slots && (counters_count || !by_counter)) {
      const SymInt slots = update.operand(0).size(update.args[1].integer());
      if (slots.is_constant()) use.slots = std::min(use.slots, slots.bits());
    }
    use.is_repeatable &= fills_slots && only_use && !by_counter;
  }
  return use;
}

}  // namespace

CacheUse cache_use_of(const Model::Impl& model, int64_t positions) {
  const ForkSafeLock lock(model.first.mutex);
  if (model.cache_use == nullptr || model.cache_use->positions != positions) {
    const BudgetScope scope(model.budget);
    const Symbols symbols;
    Tracer tracer(model.catalog);
    model.trace(model.first_sizes());
    remove_dead_nodes();
    model.cache_use = std::make_shared<CacheUse>(examine(tracer.graph(), model, positions));
  }
  return *model.cache_use;
}

}  // namespace taper

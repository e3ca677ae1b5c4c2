#include "graph/body.h"

#include <algorithm>
#include <utility>

#include "graph/changed_args.h"
#include "graph/sources.h"

namespace taper {

bool Body::owns(SymInt size) const {
  const int64_t last_symbol = Symbols::current().facts(size).known_after;
  return last_symbol >= 0 && std::ranges::any_of(nodes, [&](const Node* node) {
           return node->op->role == Role::kItem && node->args[1].number().word().row() == last_symbol;
         });
}

BodyScope::BodyScope()
    : outer_(std::exchange(Tracer::current().graph(), {})),
      outer_facts_(Symbols::current().facts_),
      outer_assumptions_(Symbols::current().assumptions_.size()) {}

// What is assumed about the inputs' sizes stays, since it decides whether the whole plan serves a call.
BodyScope::~BodyScope() {
  Tracer::current().graph() = std::move(outer_);
  Symbols& symbols = Symbols::current();
  std::vector<Assumption>& assumptions = symbols.assumptions_;
  assumptions.erase(
      std::remove_if(assumptions.begin() + static_cast<ptrdiff_t>(outer_assumptions_), assumptions.end(),
                     [](const Assumption& assumption) { return assumption.known_after >= 0; }),
      assumptions.end());
  for (size_t row = 0; row < symbols.facts_.size(); ++row) {
    const Expr expr = symbols.table_[row];
    if (symbols.facts_[row].known_after < 0) continue;
    if (row < outer_facts_.size()) {
      symbols.facts_[row] = outer_facts_[row];
    } else if (expr.op != ExprOp::kSymbol) {
      // Interning it again takes its range from its operands'.
      symbols.facts_[row].range = {};
      symbols.intern(expr.op, expr.a, expr.b);
    }
  }
}

Value BodyScope::add_input(const TensorType& type) {
  inputs_.push_back(source(kInput, std::ssize(inputs_), type));
  return inputs_.back();
}

std::vector<Assumption> BodyScope::checks() const {
  std::vector<Assumption> found;
  for (const Assumption& assumption :
       std::span(Symbols::current().assumptions()).subspan(outer_assumptions_)) {
    if (assumption.known_after >= 0) found.push_back(assumption);
  }
  return found;
}

const Body& BodyScope::finish() const {
  Region& region = Tracer::current().region();
  Graph& graph = Tracer::current().graph();
  // The checker's placeholders are inputs too, and stay.
  std::erase_if(graph.nodes, [&](const Node* node) {
    return node->op == &kInput && node->args[0].integer() < std::ssize(inputs_) &&
           inputs_[node->args[0].integer()].is(node->result());
  });
  const std::vector<Assumption> assumed = checks();
  const std::span<Body::Check> kept = region.array<Body::Check>(assumed.size());
  for (size_t at = 0; at < kept.size(); ++at)
    kept[at] = {SymBool(assumed[at].condition), region.copy(std::string_view(assumed[at].message))};
  return region.make<Body>() = {region.copy<Value>(inputs_),
                                region.copy<Node*>(graph.nodes),
                                region.copy<Value>(graph.outputs),
                                region.copy<Graph::Write>(graph.writes),
                                kept,
                                std::ssize(outer_facts_)};
}

void set_copy(Value original, Value copy) { original->note.copy = copy.operator->(); }

Value copy_of(Value original) { return Value(*original->note.copy); }

void copy_node(const Node& node) {
  Tracer& tracer = Tracer::current();
  const std::span<Arg> args = changed_args(node, copy_of);
  tracer.set_origin(node.origin);
  Node& copy = tracer.add_like(node, args);
  copy.expansion = tracer.region().copy<Value>(node.expansion);
  for (Value& part : copy.expansion) part = copy_of(part);
  for (size_t at = 0; at < node.results.size(); ++at) set_copy(node.results[at], copy.results[at]);
}

void copy_body(const Body& body, Values operands) {
  for (size_t at = 0; at < operands.size(); ++at) set_copy(body.inputs[at], operands[at]);
  for (const Node* node : body.nodes) copy_node(*node);
  for (const Body::Check& check : body.checks)
    Symbols::current().assume(check.condition, std::string(check.message));
}

}  // namespace taper

// A gradient rule: from the gradients of a node's results, it builds those of the node's operands.
#pragma once

#include "graph/graph.h"

namespace taper {

class ReversePass;

// One node, as its rule sees it. What a rule builds for an operand that needs no gradient is dead code.
class Backward {
 public:
  Backward(ReversePass& pass, const Node& node) : pass_(pass), node_(node) {}

  const Node& node() const { return node_; }
  const Arg& arg(int64_t at) const { return node_.args[at]; }
  Value operand(int64_t at = 0) const;  // a number as a weak Value, and None as an undefined one
  Value result(int64_t at = 0) const { return node_.results[at]; }

  // Of a result. It is zeros where there is none.
  Value gradient(int64_t at = 0) const;
  bool has_gradient(int64_t at) const;

  bool wants(Value value) const;
  bool wants(int64_t at) const { return wants(operand(at)); }

  // Adds to an operand's gradient, undoing broadcasting and promotion.
  void give(Value value, Value gradient) const;
  void give(int64_t at, Value gradient) const { give(operand(at), gradient); }

  // The same for a slice of the first operand.
  void give_slice(Value gradient, int64_t dim, SymInt start, SymInt step) const;

  // Leaves a composite to be differentiated through its decomposition.
  void decline() const;

  // Reports that taper lacks the gradient of this operand, if that is wanted.
  void lack(int64_t at) const;

 private:
  ReversePass& pass_;
  const Node& node_;
};

struct Gradient : Entry {
  void (*apply)(const Backward& backward) = nullptr;
};

constexpr Gradient rule(const Operator& op, void (*apply)(const Backward&)) {
  return {{Entry::Kind::kGradient, std::nullopt, &op}, apply};
}

// The rule of an operator whose results are constant nearly everywhere.
inline void give_nothing(const Backward& /*backward*/) {}

}  // namespace taper

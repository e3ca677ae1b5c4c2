// What an operator may have beside its kernels and its gradient. Each is an entry, defined beside the
// operator.
#pragma once

#include <initializer_list>

#include "graph/graph.h"

namespace taper {

// `kind` is kSpecialPath, kPacking or kFusion, which is the order in which lowering applies them.
constexpr Rewrite rewrite(Entry::Kind kind, const Operator& op, Arg (*apply)(const Node&), int priority = 0,
                          Rewrite::When when = Rewrite::When::kAlways) {
  return {{kind, DType::kFloat32, &op}, apply, priority, when};
}

constexpr Rewrite declining_cleanly(Rewrite entry) {
  entry.declines_cleanly = true;
  return entry;
}

// In place of float32. None stands for any.
constexpr Rewrite for_dtype(std::optional<DType> dtype, Rewrite entry) {
  entry.dtype = dtype;
  return entry;
}

// What a float32 node becomes in a model that is loaded with int8.
constexpr Rewrite in_int8(const Operator& op, Arg (*apply)(const Node&)) {
  constexpr int kAboveFloatFormats = 100;
  return declining_cleanly(
      rewrite(Entry::Kind::kSpecialPath, op, apply, kAboveFloatFormats, Rewrite::When::kWithInt8));
}

// For an operator that does more than a few operations for each element. A multiply-add counts two.
struct Cost : Entry {
  SymInt (*flops)(const Node& node) = nullptr;
};

constexpr Cost cost(const Operator& op, SymInt (*flops)(const Node&)) {
  return {{Entry::Kind::kCost, std::nullopt, &op}, flops};
}

// Nothing where the current tracer's catalog has no cost for the node.
std::optional<SymInt> flops_of(const Node& node);

// Says that a primitive is linear in some of its arguments, taken together. It then applies to the parts of
// complex numbers, and to partial sums, one by one. Every view is linear, and needs no entry.
struct Linearity : Entry {
  uint32_t args = 0;                          // a bit for each
  bool (*holds)(const Node& node) = nullptr;  // if it depends on the other arguments
};

constexpr Linearity linear_in(const Operator& op, std::initializer_list<int> args,
                              bool (*holds)(const Node&) = nullptr) {
  Linearity entry = {{Entry::Kind::kLinearity, std::nullopt, &op}, 0, holds};
  for (const int at : args) entry.args |= 1U << at;
  return entry;
}

// Whether the node is linear in exactly those of its tensor operands that `varies` picks.
bool is_linear(const Node& node, bool (*varies)(Value operand));

constexpr Operator jumping(Operator op) {
  op.jumps = true;
  return op;
}

constexpr Operator transient(Operator op) {
  op.transient = true;
  return op;
}

}  // namespace taper

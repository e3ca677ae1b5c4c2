// A value of a narrow dtype may be replaced by one in its compute type. Only a cast rounds it, so a
// decomposition keeps its precision, and no kernel needs a copy for each dtype.
#include "core/sizes/symbols.h"
#include "graph/sources.h"
#include "lower/passes.h"
#include "lower/rebuild.h"
#include "ops/elementwise/promotion.h"
#include "ops/layout/views.h"

namespace taper {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): once, to convert a number before it is repeated
Value converted(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (x.node().op == &kExpand && x.node().operand(0).numel().is(1))
    return broadcast_to(converted(x.node().operand(0), dtype), x.shape());
  const auto step = [&](DType to) {
    if (x.dtype() != to) x = call(kCast, {x, to});
  };
  if (Tracer::current().catalog().find(Entry::Kind::kLoop, kCast, x.dtype(), dtype) != nullptr) step(dtype);
  if (x.dtype() == dtype) return x;
  if (x.dtype() != DType::kBool) step(compute_type(x.dtype()));
  if (dtype != DType::kBool) step(compute_type(dtype));
  step(dtype);
  return x;
}

// Moving elements needs no arithmetic, and some kernels take a narrow dtype as it is.
bool takes_stored_dtypes(const Node& node) {
  const Role role = node.op->role;
  return role == Role::kConcat || role == Role::kInsert || role == Role::kInput || role == Role::kConstant ||
         Tracer::current().catalog().implementation(*node.op, node.dtype(), node.result_dtype()) != nullptr;
}

bool may_pass_64_bits(Scalar number) {
  if (number.is_constant() || number.category() != Category::kInteger) return false;
  const Symbols::Facts facts = Symbols::current().facts(number.word());
  return facts.name.empty() && (is_saturated(facts.range.min) || is_saturated(facts.range.max));
}

// Returns what replaces the node's results, or None if it stays.
Arg widened(Node& node) {
  if (node.op == &kCast) return converted(follow(node.operand(0)), node.result().dtype());
  if (node.op == &kScalar) {
    const DType dtype = node.result().dtype();
    if (const Scalar number = node.args[0].number(); may_pass_64_bits(number))
      node.args[0] = calculate(is_float(dtype) ? ScalarOp::kFloat : ScalarOp::kWrap, number);
    if (dtype == DType::kBool || dtype == compute_type(dtype)) return {};
    return scalar(node.args[0].number(), compute_type(dtype));
  }
  const bool is_view = node.op->role == Role::kView;
  const bool as_stored = !is_view && takes_stored_dtypes(node);
  // Beside other dtypes, a bool is a mask or the answer to a test.
  const bool computes_on_bools = node.dtype() == DType::kBool;
  const auto wanted = [&](DType declared) {
    return as_stored || (declared == DType::kBool && !computes_on_bools) ? declared : compute_type(declared);
  };
  node.for_each_operand([&](Arg& operand) {
    const Value actual = follow(operand.tensor());
    operand = is_view ? actual : converted(actual, wanted(operand.tensor().dtype()));
  });
  const auto actual_dtype = [&](Value result) { return is_view ? node.dtype() : wanted(result.dtype()); };
  bool changes = false;
  for (const Value result : node.results) changes = changes || actual_dtype(result) != result.dtype();
  if (!changes) return {};

  const Arg results = Arg::list(node.results.size());
  Node& wide = Tracer::current().add_like(node, node.args);
  wide.widened = true;
  for (size_t at = 0; at < node.results.size(); ++at) {
    const Value result = wide.results[at];
    const bool is_bool = result.dtype() == DType::kBool;
    result->type.dtype = actual_dtype(result);
    // Unlike the other integers, a bool is no remainder of its wide value.
    results.items()[at] = is_bool ? converted(result, DType::kBool) : result;
  }
  return results;
}

}  // namespace

void widen_dtypes() {
  for (Node* node : take_nodes()) {
    Tracer::current().set_origin(node->origin);
    const Arg results = widened(*node);
    if (results.is_none()) keep(*node);
    if (!results.is_none()) replace(*node, results);
  }
  for_each_result(Tracer::current().graph(),
                  [](Value& value) { value = converted(follow(value), value.dtype()); });
}

}  // namespace taper

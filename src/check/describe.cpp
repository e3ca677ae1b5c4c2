#include "check/describe.h"

#include <algorithm>

#include "check/devices.h"
#include "signature/signature.h"

namespace taper {
namespace {

bool is_op(SymInt size, ExprOp op) { return !size.is_constant() && Symbols::current().expr(size).op == op; }

// The sum of a sum's negative terms.
SymInt negative_part(SymInt sum) {
  SymInt part = 0;
  for (bool more = true; more;) {
    more = is_op(sum, ExprOp::kAdd);
    const Expr split = more ? Symbols::current().expr(sum) : Expr{ExprOp::kAdd, sum, 0};
    const SymInt factor = is_op(split.a, ExprOp::kMul) ? Symbols::current().expr(split.a).a : split.a;
    if (factor.is_constant() && factor.bits() < 0) part = part + split.a;
    sum = split.b;
  }
  return part;
}

}  // namespace

// Rows are taken in order, so that deep expressions need no deep recursion.
// NOLINTBEGIN(misc-no-recursion)
Describer::Row Describer::row_of(SymInt size) {
  if (size.is_constant()) return {size, true};
  while (std::ssize(rows_) <= size.row()) rows_.push_back(substitute(SymInt::of_row(std::ssize(rows_))));
  return rows_[size.row()];
}

Describer::Row Describer::substitute(SymInt size) {
  const Expr expr = Symbols::current().expr(size);
  if (expr.op == ExprOp::kLiteral) return {size, true};
  if (expr.op == ExprOp::kSymbol) {
    const bool is_given = size.row() < std::ssize(given_) && given_[size.row()];
    return {is_given ? size.estimate() : size, is_given};
  }
  const Row a = row_of(expr.a);
  const Row b = row_of(expr.b);
  if (a.settled && b.settled) return {expr.op >= ExprOp::kToReal ? size : size.estimate(), true};
  if (a.simplified.is(expr.a) && b.simplified.is(expr.b)) return {size, false};
  switch (expr.op) {
    case ExprOp::kOpaque: return {a.simplified, false};
    case ExprOp::kAdd: return {a.simplified + b.simplified, false};
    case ExprOp::kMul: return {a.simplified * b.simplified, false};
    case ExprOp::kFloorDiv: return {b.simplified.is(0) ? size : a.simplified / b.simplified, false};
    case ExprOp::kMin: return {symbolic_min(a.simplified, b.simplified), false};
    case ExprOp::kMax: return {symbolic_max(a.simplified, b.simplified), false};
    default: return {Symbols::current().intern(expr.op, a.simplified, b.simplified), false};
  }
}

// `holds` is false for the negation.
std::string Describer::condition(SymInt truth, bool holds) {
  const Expr expr = Symbols::current().expr(truth);
  const bool is_equation = expr.op == ExprOp::kIsZero;
  if (is_equation && (is_op(expr.a, ExprOp::kIsZero) || is_op(expr.a, ExprOp::kIsNonNegative)))
    return condition(expr.a, !holds);
  if (!is_equation && expr.op != ExprOp::kIsNonNegative) return text(holds ? "{}" : "not ({})", truth);
  const SymInt right = simplified(-negative_part(expr.a));
  const SymInt left = simplified(expr.a - negative_part(expr.a));
  if (is_equation) return text(holds ? "{} == {}" : "{} != {}", left, right);
  if (left.is_constant()) return text(holds ? "{} <= {}" : "{} > {}", right, left);
  return text(holds ? "{} >= {}" : "{} < {}", left, right);
}
// NOLINTEND(misc-no-recursion)

SymInt Describer::simplified(SymInt size) { return row_of(size).simplified; }

Size Describer::size(SymInt size) {
  size = simplified(size);
  Port port;
  set_port_type(port, {DType::kInt64, {size}});
  const Dimension& found = port.shape[0];
  return found.fixed() ? Size(found.min) : Size(found.text, size.estimate(), found.min, found.max);
}

FakeTensor Describer::tensor(Arg value, Device device) {
  if (value.kind() != Arg::Kind::kTensor) {
    constexpr std::array kDTypes = {DType::kBool, DType::kInt64, DType::kFloat64};
    return {kDTypes[static_cast<size_t>(value.number().category())], {}};
  }
  FakeTensor fake{value.tensor().dtype(), {}, device_name(device)};
  for (const SymInt extent : value.tensor().shape()) fake.shape.push_back(size(extent));
  return fake;
}

std::string Describer::number(Scalar value) {
  if (value.is_constant() || value.category() == Category::kFloat) return text("{}", value);
  const SymInt word = simplified(value.word());
  return value.category() == Category::kBool && !word.is_constant() ? condition(word, true)
                                                                    : text("{}", word);
}

std::vector<std::string> Describer::assumptions(size_t first) {
  std::vector<std::string> conditions;
  Index listed;
  for (const Assumption& assumption : std::span(Symbols::current().assumptions()).subspan(first)) {
    if (assumption.known_after >= 0 || row_of(assumption.condition).settled) continue;
    const std::string wording = condition(assumption.condition, true);
    if (const int64_t place = listed.size(); listed.insert(wording, place) == place)
      conditions.push_back(wording);
  }
  return conditions;
}

}  // namespace taper

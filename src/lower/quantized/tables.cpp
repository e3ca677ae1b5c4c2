// A table that is computed from narrower ones stays narrow: their rows are looked up, and only those are
// computed.
#include "graph/changed_args.h"
#include "graph/layout.h"
#include "graph/rules.h"
#include "lower/quantized/affine.h"
#include "ops/ops.h"
#include "ops/products/allowances.h"

// NOLINTBEGIN(misc-no-recursion): the walk has a number of steps
namespace taper {

extern const Operator kPoolBags;

namespace {

bool repeats_one_row(const Node& node) { return node.op == &kExpand && node.operand(0).size(0).is(1); }

// Whether each row of its result comes from the same row of each operand.
bool keeps_rows(const Node& node) {
  const Operator* const op = node.op;
  if (op == &kReshape || op == &kExpand)
    return node.operand(0).rank() > 0 && node.operand(0).size(0).is(node.result().size(0));
  if (op == &kConcat) return node.args[1].integer() > 0;
  return op->role == Role::kPointwise || op == &kWithInt8Rows || op == &kWithInt8Groups ||
         op == &kWithBFloat16;
}

// Adds the tables that `x` is computed from. False if the walk is too long.
bool find_tables(Value x, std::vector<Value>& tables, int& steps) {
  if (--steps < 0) return false;
  const Node& node = x.node();
  if (repeats_one_row(node)) return true;
  bool complete = true;
  if (keeps_rows(node)) {
    node.for_each_operand(
        [&](const Arg& operand) { complete = complete && find_tables(operand.tensor(), tables, steps); });
  } else if (std::ranges::none_of(tables, [&](Value table) { return table.is(x); })) {
    tables.push_back(x);
  }
  return complete;
}

int64_t table_bytes(Value x) {
  return checked_mul(x.numel().fixed(), static_cast<int64_t>(element_size(x.dtype())));
}

bool is_made_of_less(Value table) {
  if (!table.node().constant || table.rank() != 2 || !known(table.size(0) > 1)) return false;
  std::vector<Value> tables;
  int steps = 128;
  if (!find_tables(table, tables, steps) ||
      std::ranges::all_of(tables, [](Value x) { return element_size(x.dtype()) > 2; }))
    return false;
  int64_t bytes = 0;
  for (const Value part : tables) bytes = checked_add(bytes, table_bytes(part));
  return bytes < table_bytes(table) / 4 * 3;
}

Value rows_of(Value x, Value index) {
  const Node& node = x.node();
  const Shape shape = x.shape().with(0, index.size(0));
  if (repeats_one_row(node)) return broadcast_to(node.operand(0), shape);
  if (!keeps_rows(node)) return take(x, 0, index);
  const std::span<Arg> args = changed_args(node, [&](Value operand) { return rows_of(operand, index); });
  if (node.op == &kReshape || node.op == &kExpand) args[1] = shape;
  return call_boxed(*node.op, args).tensor();
}

Arg look_up_narrow_rows(const Node& lookup) {
  if (lookup.constant || lookup.args[1].integer() != 0 || !is_made_of_less(lookup.operand(0))) return {};
  const Value index = lookup.operand(2);
  if (!view_source(index).layout.strides[1].is(0) || !known(index.size(1) > 0)) return {};
  return rows_of(lookup.operand(0), flatten(slice(index, 1, 0, 1)));
}

Arg pool_narrow_rows(const Node& bags) {
  if (bags.constant || !is_made_of_less(bags.operand(0))) return {};
  const Value indices = bags.operand(1);
  return call(kPoolBags,
              {rows_of(bags.operand(0), indices), iota(indices.size(0)), bags.args[2], bags.args[3]});
}

}  // namespace

// A table in half precision is looked up at that dtype.
extern constexpr Rewrite kLookUpNarrowRows =
    for_dtype(std::nullopt, quantized_rewrite(Entry::Kind::kSpecialPath, kGather, look_up_narrow_rows));
extern constexpr Rewrite kPoolNarrowRows =
    quantized_rewrite(Entry::Kind::kSpecialPath, kPoolBags, pool_narrow_rows);

}  // namespace taper
// NOLINTEND(misc-no-recursion)

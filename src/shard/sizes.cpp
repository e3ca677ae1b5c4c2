#include "shard/sizes.h"

#include "graph/graph.h"

namespace taper::shard {
namespace {

void rewrite_sizes(SymInt (*rewritten)(SymInt)) {
  for (Node* node : Tracer::current().graph().nodes) {
    for (const Value result : node->results) {
      for (SymInt& size : result->type.shape) size = rewritten(size);
    }
    for (Arg& arg : node->args) {
      for (Arg& item : arg.flat()) {
        if (item.kind() == Arg::Kind::kNumber && item.number().category() == Category::kInteger &&
            !item.number().is_constant())
          item = rewritten(item.size());
      }
    }
  }
}

}  // namespace

bool depends_on_data(SymInt size) { return Symbols::current().facts(size).known_after >= 0; }

void settle_all_sizes(int64_t symbols) {
  for (int64_t row = 0; row < symbols; ++row) SymInt::of_row(row).fixed();
  rewrite_sizes(
      [](SymInt size) { return depends_on_data(size) ? size : Symbols::current().facts(size).hint; });
}

void settle_known_sizes() {
  rewrite_sizes([](SymInt size) {
    if (depends_on_data(size)) return size;
    size = size + 0;  // works it out again, with the ranges as they are by now
    const Range range = Symbols::current().facts(size).range;
    return range.min == range.max ? SymInt(range.min) : size;
  });
}

TypicalSizes::TypicalSizes(std::span<const int64_t> symbols)
    : values_(symbols.begin(), symbols.end()), outer_(current_estimator) {
  current_estimator = this;
}

TypicalSizes::~TypicalSizes() { current_estimator = outer_; }

int64_t TypicalSizes::estimate(SymInt size) {
  const Symbols& symbols = Symbols::current();
  for (int64_t row = std::ssize(values_); row <= size.row(); ++row) {
    const Expr& expr = symbols.table()[row];
    int64_t value = symbols.facts(SymInt::of_row(row)).hint;  // of a symbol from data, it is a fixed guess
    if (expr.op != ExprOp::kSymbol && expr.op != ExprOp::kLiteral)
      compute_row(symbols.table().data(), expr, values_.data(), value);
    values_.push_back(value);
  }
  return values_[size.row()];
}

}  // namespace taper::shard

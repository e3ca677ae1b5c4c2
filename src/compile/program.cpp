#include "compile/program.h"

#include <algorithm>

#include "compile/arena_rounds.h"
#include "core/fail.h"
#include "lower/size_search.h"

namespace taper::compile {
namespace {

using Extent = Signature::Extent;

std::optional<int64_t> fixed_value(const Signature& signature, const Shapes& shapes, const Extent& extent) {
  const Port& port = signature.ports()[extent.port];
  const auto found = shapes.find(port.name);
  if (found == shapes.end()) return std::nullopt;
  if (found->second.size() != (extent.dim < 0 ? 1 : port.shape.size()))
    fail("--shape {} has {} sizes, but the model takes {}", port.name, found->second.size(),
         signature.describe());
  return found->second[std::max<int64_t>(extent.dim, 0)];
}

bool is_same_place(const Extent& a, const Extent& b) { return a.port == b.port && a.dim == b.dim; }

std::vector<Signature::Symbol> narrowed_symbols(const Signature& signature, const Shapes& shapes) {
  std::vector<Signature::Symbol> symbols(signature.symbols().begin(), signature.symbols().end());
  for (const Extent& extent : signature.extents()) {
    const std::optional<int64_t> fixed = fixed_value(signature, shapes, extent);
    const std::string& input = signature.ports()[extent.port].name;
    if (fixed && extent.size.is_constant() && extent.size.bits() != *fixed)
      fail("--shape {} has {} where the export fixed {}", input, *fixed, extent.size.bits());
    for (Signature::Symbol& symbol : symbols) {
      const bool is_bare = extent.size.is(SymInt::of_row(&symbol - symbols.data()));
      if (!fixed || (!is_bare && !is_same_place(extent, symbol.extent))) continue;
      const int64_t value = is_bare ? *fixed : checked_add(*fixed, -symbol.shift) / symbol.scale;
      if (value < symbol.range.min || value > symbol.range.max) {
        fail(value < symbol.range.min ? "--shape {}: {} must be at least {}"
                                      : "--shape {}: {} must be at most {}",
             input, symbol.name, std::clamp(value, symbol.range.min, symbol.range.max));
      }
      symbol.range = {value, value};
    }
  }
  return symbols;
}

class GateWriter {
 public:
  GateWriter(CompiledProgram& program, const Shapes& shapes)
      : program_(program), signature_(program.impl().signature), gate_(program.gate) {
    for (const Extent& extent : signature_.extents()) {
      const auto sets_free = [&](const Signature::Symbol& symbol) {
        return is_same_place(symbol.extent, extent) && symbol.range.min != symbol.range.max;
      };
      if (extent.dim < 0 || std::ranges::any_of(program.symbols, sets_free)) add_size(extent);
    }
    for (const Signature::Symbol& symbol : program.symbols) add_symbol(symbol);
    gate_.numbers = rows_;
    for (const Expr& expr : signature_.table().subspan(rows_.size())) {
      const bool is_literal = expr.op == ExprOp::kLiteral;
      rows_.push_back(gate_.add_expr(expr.op, is_literal ? expr.a : moved(expr.a), moved(expr.b)));
    }
    for (const Extent& extent : signature_.extents())
      add_extent(extent, fixed_value(signature_, shapes, extent));
    for (const Signature::Condition& condition : signature_.conditions())
      gate_.add_check(moved(condition.holds),
                      text("the model was exported under the condition {}", condition.text));
  }

 private:
  SymInt moved(SymInt size) const { return size.is_constant() ? size : rows_[size.row()]; }
  SymInt minus(SymInt a, SymInt b) {
    return gate_.add_expr(ExprOp::kAdd, a, b.is_constant() ? -b.bits() : gate_.add_expr(ExprOp::kMul, b, -1));
  }

  std::string name_of(const Extent& extent) const {
    return text(extent.dim < 0 ? "{}" : "{}.{}", signature_.ports()[extent.port].name, extent.dim);
  }

  void add_size(const Extent& extent) {
    program_.sizes.push_back(extent);
    gate_.add_expr(ExprOp::kSymbol, 0);
  }

  std::optional<SymInt> given(const Extent& extent) const {
    for (int64_t at = 0; at < std::ssize(program_.sizes); ++at) {
      if (is_same_place(program_.sizes[at], extent)) return SymInt::of_row(at);
    }
    return std::nullopt;
  }

  void add_symbol(const Signature::Symbol& symbol) {
    const auto [min, max] = symbol.range;
    SymInt value = min;
    if (min != max) {
      value = given(symbol.extent).value_or(0);
      if (symbol.shift != 0) value = minus(value, symbol.shift);
      if (symbol.scale != 1) value = gate_.add_expr(ExprOp::kFloorDiv, value, symbol.scale);
      gate_.add_check(gate_.add_expr(ExprOp::kIsNonNegative, minus(value, min)),
                      text("{} must be at least {}", symbol.name, min));
      gate_.add_check(gate_.add_expr(ExprOp::kIsNonNegative, minus(max, value)),
                      text("{} must be at most {}", symbol.name, max));
    }
    rows_.push_back(value);
  }

  void add_extent(const Extent& extent, std::optional<int64_t> fixed) {
    const SymInt size = moved(extent.size);
    if (extent.dim >= 0) gate_.numbers.push_back(size);
    const auto require_equal = [&](SymInt other, const std::string& message) {
      if (!size.is(other)) gate_.add_check(gate_.add_expr(ExprOp::kIsZero, minus(size, other)), message);
    };
    if (fixed) require_equal(*fixed, text("{} must be {}", name_of(extent), *fixed));
    if (const std::optional<SymInt> own = given(extent))
      require_equal(*own, text("{} has a value that the model does not take", name_of(extent)));
  }

  CompiledProgram& program_;
  const Signature& signature_;
  PlanRows& gate_;
  std::vector<SymInt> rows_;  // what stands for each row of the signature's table
};

struct PathSearch final : SizeSearch {
  PathSearch(CompiledProgram& own, const Variant* edit) : program(own), variant(edit) {}

  // Sizes whose path ends in an error have no plan, and so are refused.
  void lower_at(std::span<const int64_t> sizes) override try {
    std::unique_ptr<HeapPlan> lowered = program.impl().lower_at(sizes, variant);
    Plan& plan = lowered->edit();
    // Promotion treats a tensor that was squeezed to no dimensions apart.
    for (const Port& port : program.model.outputs()) {
      const int64_t view = plan.outputs[&port - program.model.outputs().data()];
      if (view >= 0 && plan.views[view].dtype != port.dtype)
        fail("at these sizes {} is {}, and not {} as exported", port.name, plan.views[view].dtype,
             port.dtype);
    }
    choose_arena_rounds(plan, paths().empty() ? program.first_symbols : sizes);
    program.plans.push_back(std::move(lowered));
  } catch (const Error&) {
    if (paths().empty()) throw;
  }

  CompiledProgram& program;
  const Variant* variant;
};

}  // namespace

CompiledProgram::CompiledProgram(std::string own_name, Model loaded, const Variant* variant,
                                 const Shapes& shapes)
    : name(std::move(own_name)),
      model(std::move(loaded)),
      symbols(narrowed_symbols(impl().signature, shapes)) {
  const GateWriter writer(*this, shapes);
  const std::span<const int64_t> exported = impl().signature.export_sizes();
  std::vector<int64_t> values(exported.begin(), exported.end());
  for (size_t at = 0; at < values.size(); ++at)
    values[at] = std::clamp(values[at], symbols[at].range.min, symbols[at].range.max);
  first_symbols = values;

  // As in a Session, the export's plan goes first wherever it holds, which gives the same bits.
  const bool export_holds = HeapExecutor(*impl().lowered_for(exported, variant)).bind(values);
  PathSearch search(*this, variant);
  has_all_paths = search.search(symbols, export_holds ? exported : values);

  values.resize(impl().signature.table().size());
  evaluate(impl().signature.table(), std::ssize(symbols), values.data());
  for (const Extent& extent : sizes) first_sizes.push_back(value_of(extent.size, values.data()));
}

bool CompiledProgram::is_number(size_t port) const {
  return std::ranges::any_of(sizes, [&](const Extent& extent) {
    return extent.dim < 0 && extent.port == static_cast<int64_t>(port);
  });
}

}  // namespace taper::compile

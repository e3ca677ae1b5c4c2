#include "check/input_sizes.h"

#include <algorithm>

#include "core/fail.h"
#include "formats/strings.h"

namespace taper {
namespace {

constexpr int64_t kNoSymbol = -1;
constexpr int64_t kSeveralSymbols = -2;

std::vector<int64_t> only_symbols(std::span<const Expr> table) {
  std::vector<int64_t> found;
  const auto in = [&](SymInt size) { return size.is_constant() ? kNoSymbol : found[size.row()]; };
  for (const Expr& expr : table) {
    if (expr.op == ExprOp::kSymbol || expr.op == ExprOp::kLiteral) {
      found.push_back(expr.op == ExprOp::kSymbol ? std::ssize(found) : kNoSymbol);
    } else if (in(expr.a) == kNoSymbol || in(expr.b) == kNoSymbol) {
      found.push_back(in(expr.a) == kNoSymbol ? in(expr.b) : in(expr.a));
    } else {
      found.push_back(in(expr.a) == in(expr.b) ? in(expr.a) : kSeveralSymbols);
    }
  }
  return found;
}

// Every element is the same few bytes, which nothing reads.
Tensor hollow_tensor(DType dtype, const std::vector<int64_t>& shape) {
  static int64_t element = 0;
  const std::vector<int64_t> strides(shape.size());
  return Tensor::wrap(&element, dtype, shape, strides);
}

}  // namespace

InputSizes::InputSizes(const Program& program, const Signature& signature)
    : program_(program), signature_(signature) {
  const Symbols table;
  Bindings bindings(program);
  signature.declare(signature.export_sizes(), bindings);
  for (int64_t row = 0; row < std::ssize(signature.export_sizes()); ++row) {
    const Symbols::Facts facts = table.facts(SymInt::of_row(row));
    symbols_.emplace_back(std::string(facts.name), facts.hint,
                          facts.range.min <= -kMaxSize ? INT64_MIN : facts.range.min,
                          facts.range.max >= kMaxSize ? INT64_MAX : facts.range.max);
  }
  for (size_t port = 0; port < signature.ports().size(); ++port) {
    const ExportedValue& value = program.graph.values[program.graph.inputs[signature.position(port)].integer];
    const bool is_number = value.kind != ExportedValue::Kind::kTensor;
    ports_.push_back({is_number, bindings.sizes(is_number ? std::span(&value.number, 1) : value.sizes)});
  }
  for (const std::string_view guard : program.guards) {
    if (is_about_memory(guard)) continue;
    const std::optional<Scalar> holds = bindings.try_parse(guard);
    if (!holds || !known(holds->as_bool())) guards_.push_back(guard);
  }
  table_ = table.table();
  only_symbol_ = only_symbols(table_);
}

SizeChoice InputSizes::as_exported() const {
  const std::span<const int64_t> sizes = signature_.export_sizes();
  return {{sizes.begin(), sizes.end()}, std::vector<bool>(sizes.size())};
}

std::vector<int64_t> InputSizes::values_at(std::span<const int64_t> sizes) const {
  std::vector<int64_t> values(table_.size());
  std::ranges::copy(sizes, values.begin());
  evaluate(table_, 0, values.data());
  return values;
}

// The signature judges, as it does for a run. What is not given follows from `sizes`.
std::vector<int64_t> InputSizes::bind(std::span<const int64_t> sizes,
                                      std::span<const std::optional<Given>> inputs) const {
  std::vector<int64_t> values = values_at(sizes);
  std::vector<Tensor> tensors;
  for (size_t port = 0; port < ports_.size(); ++port) {
    const auto& [is_number, extents] = ports_[port];
    Given given{signature_.ports()[port].dtype, {}, {}};
    given.shape.resize(is_number ? 0 : extents.size());
    if (!inputs.empty()) given = inputs[port].value_or(given);
    std::vector<int64_t> shape;
    for (int64_t dim = 0; dim < std::ssize(given.shape); ++dim) {
      const int64_t implied = dim < extents.size() ? value_of(extents[dim], values.data()) : 1;
      shape.push_back(given.shape[dim].value_or(std::max<int64_t>(implied, 0)));
    }
    tensors.push_back(is_number && given.dtype == DType::kInt64 && shape.empty()
                          ? Tensor::scalar(given.number.value_or(value_of(extents[0], values.data())))
                          : hollow_tensor(given.dtype, shape));
  }
  const std::span<const int64_t> bound = signature_.bind(tensors, values);
  return {bound.begin(), bound.end()};
}

SizeChoice InputSizes::choose(std::span<const std::optional<Given>> inputs) const {
  SizeChoice choice = as_exported();
  const std::vector<int64_t> at_zero = values_at(std::vector<int64_t>(symbols_.size(), 0));
  const std::vector<int64_t> at_one = values_at(std::vector<int64_t>(symbols_.size(), 1));
  // PyTorch lets an input's size be only a symbol times a number, plus a number.
  const auto solve = [&](SymInt extent, std::optional<int64_t> value) {
    const int64_t symbol = extent.is_constant() ? kNoSymbol : only_symbol_[extent.row()];
    if (!value || symbol < 0 || choice.given[symbol]) return;
    const int64_t shift = at_zero[extent.row()];
    const int64_t scale = checked_add(at_one[extent.row()], -shift);
    if (scale <= 0) return;
    choice.sizes[symbol] = checked_add(*value, -shift) / scale;
    choice.given[symbol] = true;
  };
  for (size_t port = 0; port < ports_.size(); ++port) {
    const std::optional<Given>& given = inputs[port];
    const auto& [is_number, extents] = ports_[port];
    for (int64_t dim = 0; given && dim < extents.size(); ++dim) {
      if (is_number || dim < std::ssize(given->shape))
        solve(extents[dim], is_number ? given->number : given->shape[dim]);
    }
  }
  choice.sizes = bind(choice.sizes, inputs);
  return choice;
}

bool InputSizes::admits(std::span<const int64_t> sizes) const try {
  return std::ranges::equal(bind(sizes, {}), sizes);
} catch (const Error&) {
  return false;
}

// L['x'].size()[0] becomes x.0.
std::string InputSizes::readable(std::string_view guard) const {
  std::string out;
  while (!guard.empty()) {
    const auto leads = [&](const ExportedInput& input) {
      return !input.path.empty() && guard.starts_with(input.path);
    };
    const auto input = guard[0] == 'L' ? std::ranges::find_if(program_.inputs, leads) : program_.inputs.end();
    if (input == program_.inputs.end()) {
      out += guard[0];
      guard.remove_prefix(1);
      continue;
    }
    out += input->name;
    guard.remove_prefix(input->path.size());
    if (strip_prefix(guard, ".size()[") || strip_prefix(guard, ".shape["))
      append(out, ".{}", take_until(guard, "]"));
  }
  return out;
}

std::vector<std::string> InputSizes::constraints() const {
  std::vector<std::string> lines;
  for (const Size& symbol : symbols_) {
    if (symbol.min > 0) lines.push_back(text("{} >= {}", symbol.text, symbol.min));
    if (symbol.max < INT64_MAX) lines.push_back(text("{} <= {}", symbol.text, symbol.max));
  }
  for (const std::string_view guard : guards_) lines.push_back(readable(guard));
  return lines;
}

}  // namespace taper

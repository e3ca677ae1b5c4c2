#include "signature/signature.h"

#include "core/fail.h"
#include "formats/strings.h"

namespace taper {
namespace {

// PyTorch assumes that sizes are at least 2 while it traces, but its loaded modules accept 0 and 1.
constexpr int64_t kWaivedMinimum = 2;

const ExportedValue* port_value(const Program& program, size_t position) {
  const ExportedArg& arg = program.graph.inputs[position];
  if (program.inputs[position].role != ExportedInput::Role::kUser || arg.kind != ExportedArg::Kind::kValue) {
    return nullptr;
  }
  return &program.graph.values[arg.integer];
}

Range enforced_range(const RangeConstraint& constraint, Range range) {
  if (constraint.min > kWaivedMinimum) range.min = *constraint.min;
  range.max = std::min(range.max, constraint.max.value_or(INT64_MAX));
  return range;
}

// L['batch']['ids'] is batch['ids'].
std::string python_path(std::string_view path) {
  if (!strip_prefix(path, "L['")) return std::string(path);
  const std::string_view argument = take_until(path, "']");
  return text("{}{}", argument, path);
}

// Makes room for one more item in a span that was cut from a longer array.
template <class T>
T& grow(std::span<T>& items) {
  items = {items.data(), items.size() + 1};
  return items.back();
}

}  // namespace

std::string port_type_text(const Port& port) {
  std::string out = text("{}[", port.dtype);
  for (const Dimension& size : port.shape) append(out, &size == port.shape.data() ? "{}" : ", {}", size.text);
  out += ']';
  return out;
}

bool is_about_memory(std::string_view guard) {
  return contains(guard, "._base.") || contains(guard, ".stride()") || contains(guard, ".storage_offset()");
}

Signature::Signature(const Program& program) : program_(program) {
  size_t extent_count = 0;
  for (size_t position = 0; position < program.inputs.size(); ++position) {
    const ExportedValue* value = port_value(program, position);
    if (value == nullptr) continue;
    if (value->kind > ExportedValue::Kind::kInt) fail("input '{}' is a symbolic float or bool", value->name);
    positions_.push_back(static_cast<int64_t>(position));
    extent_count += value->sizes.size() + 1;
  }
  ports_ = std::vector<Port>(positions_.size());
  extents_ = region_.array<Extent>(extent_count).first(0);
  symbols_ = region_.array<Symbol>(extent_count).first(0);
  for (int64_t port = 0; port < std::ssize(ports_); ++port) {
    const ExportedValue& value = *port_value(program, positions_[port]);
    ports_[port].name = value.name;
    ports_[port].path = python_path(program.inputs[positions_[port]].path);
    if (value.kind == ExportedValue::Kind::kInt) grow(extents_) = {port, -1, &value.number, 0};
    for (const RecordedSize& size : value.sizes)
      grow(extents_) = {port, &size - value.sizes.data(), &size, 0};
  }

  const Symbols table;
  Bindings bindings(program);
  for (const bool bare : {true, false}) {
    for (const Extent& extent : extents_) {
      if (is_bare_symbol(extent.recorded->expression) == bare) find_symbol(extent, bindings);
    }
  }
  for (const RangeConstraint& constraint : program.ranges) {
    if (const std::optional<SymInt> place = bindings.find(constraint.expression)) {
      Range& range = symbols_[place->bits()].range;
      range = enforced_range(constraint, range);
    }
  }
  for (const Symbol& symbol : symbols_) {
    const int64_t extent = symbol.extent.recorded->value;
    const int64_t size = extent < 0 ? kWaivedMinimum : checked_add(extent, -symbol.shift) / symbol.scale;
    if (symbol.range.min > symbol.range.max) fail("the range of {} is empty", symbol.name);
    export_sizes_.push_back(std::clamp(size, symbol.range.min, symbol.range.max));
  }

  declare(export_sizes_, bindings);
  for (Extent& extent : extents_) extent.size = bindings.size(*extent.recorded);
  for (size_t port = 0; port < ports_.size(); ++port) {
    const ExportedValue& value = *port_value(program, positions_[port]);
    const bool is_tensor = value.kind == ExportedValue::Kind::kTensor;
    set_port_type(ports_[port], {is_tensor ? value.dtype : DType::kInt64, bindings.sizes(value.sizes)});
  }
  add_conditions(bindings);
  table_ = table.table();
}

Signature::~Signature() = default;

// `found` gives each symbol's place in symbols_.
void Signature::find_symbol(const Extent& extent, Bindings& found) {
  const std::string_view expression = extent.recorded->expression;
  const std::string_view symbol = first_symbol(expression);
  if (symbol.empty() || found.find(symbol)) return;
  Bindings probe(program_);
  probe.bind(symbol, 0);
  if (!probe.try_parse(expression)) return;
  const int64_t shift = probe.size(*extent.recorded).bits();
  probe.bind(symbol, 1);
  const int64_t scale = checked_add(probe.size(*extent.recorded).bits(), -shift);
  if (scale <= 0) return;

  std::string name = text(extent.dim < 0 ? "{}" : "{}.{}", ports_[extent.port].name, extent.dim);
  if (shift != 0) name = text(shift > 0 ? "({} - {})" : "({} + {})", name, std::abs(shift));
  if (scale != 1) name = text("({}//{})", name, scale);
  found.bind(symbol, symbols_.size());
  grow(symbols_) = {
      symbol, region_.copy(name), extent, scale, shift, {extent.dim < 0 ? -kMaxSize : 0, kMaxSize}};
}

void Signature::add_conditions(const Bindings& bindings) {
  conditions_ = region_.array<Condition>(2 * program_.ranges.size() + program_.guards.size()).first(0);
  const auto add = [&](SymBool holds, std::string_view wording) {
    if (!known(holds)) grow(conditions_) = {holds.as_int(), region_.copy(wording)};
  };
  for (const RangeConstraint& constraint : program_.ranges) {
    // The others depend on data, and the graph asserts those itself.
    const std::optional<Scalar> size = bindings.try_parse(constraint.expression);
    if (!size) continue;
    const Range range = enforced_range(constraint, {});
    if (constraint.min > kWaivedMinimum) add(*size >= range.min, text("{} >= {}", *size, range.min));
    if (constraint.max) add(*size <= range.max, text("{} <= {}", *size, range.max));
  }
  rare_guards_ = region_.array<std::string_view>(program_.guards.size()).first(0);
  for (const std::string_view guard : program_.guards) {
    if (is_about_memory(guard)) continue;
    const std::optional<Scalar> holds = bindings.try_parse(guard);
    if (holds) add(holds->as_bool(), guard);
    if (!holds) grow(rare_guards_) = guard;
  }
}

void Signature::declare(std::span<const int64_t> sizes, Bindings& bindings) const {
  for (size_t at = 0; at < symbols_.size(); ++at) {
    const Symbol& symbol = symbols_[at];
    bindings.bind(symbol.recorded_name, Symbols::current().declare(symbol.name, symbol.range, sizes[at]));
  }
}

std::string Signature::describe() const {
  std::string out = ports_.empty() ? "no inputs" : "";
  for (const Port& port : ports_)
    append(out, out.empty() ? "{} {}" : ", {} {}", port.name, port_type_text(port));
  return out;
}

void Signature::refuse(std::span<const Tensor> inputs, int64_t port, std::string_view detail) const {
  const Tensor& input = inputs[port];
  std::string message = text("input '{}' is ", ports_[port].name);
  message += input.defined() ? text("{}{}", input.dtype(), input.shape()) : "missing";
  fail("{}, but the model takes {}{}", message, port_type_text(ports_[port]), detail);
}

std::span<const int64_t> Signature::bind(std::span<const Tensor> inputs, std::vector<int64_t>& values) const {
  if (inputs.size() != ports_.size())
    fail("got {} inputs, but the model takes {}", inputs.size(), describe());
  for (int64_t port = 0; port < std::ssize(inputs); ++port) {
    const Tensor& input = inputs[port];
    if (!input.defined() || input.dtype() != ports_[port].dtype ||
        input.shape().size() != ports_[port].shape.size()) {
      refuse(inputs, port, "");
    }
  }
  const auto measure = [&](const Extent& extent) {
    const Tensor& input = inputs[extent.port];
    return extent.dim < 0 ? *static_cast<const int64_t*>(input.data()) : input.shape()[extent.dim];
  };
  if (values.size() != table_.size()) values = std::vector<int64_t>(table_.size());
  for (size_t at = 0; at < symbols_.size(); ++at) {
    const Symbol& symbol = symbols_[at];
    const int64_t value = checked_add(measure(symbol.extent), -symbol.shift) / symbol.scale;
    const int64_t nearest = std::clamp(value, symbol.range.min, symbol.range.max);
    if (value != nearest) {
      refuse(inputs, symbol.extent.port,
             text(value < nearest ? ", where {} is at least {}" : ", where {} is at most {}", symbol.name,
                  nearest));
    }
    values[at] = value;
  }
  if (!evaluate(table_, std::ssize(symbols_), values.data())) fail(kIntegerTooWide);
  for (const Extent& extent : extents_) {
    const int64_t wanted = value_of(extent.size, values.data());
    if (measure(extent) == wanted) continue;
    if (extent.dim < 0) refuse(inputs, extent.port, text(" with the value {}", wanted));
    const Dimension& size = ports_[extent.port].shape[extent.dim];
    refuse(inputs, extent.port, size.fixed() ? "" : text(", where {} is {}", size.text, wanted));
  }
  for (const Condition& condition : conditions_) {
    if (value_of(condition.holds, values.data()) != 0) continue;
    std::string sizes;
    for (size_t at = 0; at < symbols_.size(); ++at)
      append(sizes, ", {} is {}", symbols_[at].name, values[at]);
    fail("the model was exported under the condition {}, which these inputs break{}", condition.text, sizes);
  }
  return {values.data(), symbols_.size()};
}

void set_port_type(Port& port, const TensorType& type) {
  port.dtype = type.dtype;
  port.shape = std::vector<Dimension>(type.shape.size());
  for (int64_t dim = 0; dim < type.shape.size(); ++dim) {
    const Range range = Symbols::current().facts(type.shape[dim]).range;
    port.shape[dim].text = text("{}", type.shape[dim]);
    port.shape[dim].min = std::max<int64_t>(range.min, 0);
    // A bound this large comes from taper's limit on sizes, not from the model.
    port.shape[dim].max = range.max >= kMaxSize >> 16 && range.min != range.max ? INT64_MAX : range.max;
  }
}

}  // namespace taper

#include "check/fake_caller.h"

#include <algorithm>

#include "check/devices.h"
#include "check/handled_pass.h"
#include "check/print_parts.h"
#include "core/fail.h"
#include "graph/layout.h"
#include "graph/sources.h"

namespace taper {

// Writes the node down as a file would have it, for contiguous tensors.
class FakeCaller::Call : public HandledPass {
 public:
  Call(FakeCaller& caller, const Program& empty, const Signature& signature)
      : HandledPass(empty, signature, {}, caller.handlers_), caller_(caller) {}

  void add(std::string_view name, const FakeArg& arg) {
    ExportedArg exported = std::visit([&](const auto& item) { return convert(item); }, arg);
    exported.name = name;
    args_.push_back(exported);
    for (size_t item = 0; input_names_.size() < values_.size(); ++item)
      input_names_.push_back(text(exported.kind == Kind::kList ? "{}[{}]" : "{}", name, item));
  }

  const std::vector<std::string>& input_names() const { return input_names_; }

  void apply_operator(std::string_view op) {
    const ExportedNode node{op, "call", {}, {}, args_, {}};
    const ExportedGraph graph{values_, inputs_, {}, {&node, 1}};
    if (is_higher_order(node)) fail("{} takes a subgraph, so only a model can call it", op);
    const Resolution resolution = resolve(caller_.catalog_, graph, node);
    if (resolution.op == nullptr) {
      const Operator* const namesake = caller_.catalog_.find_operator(op);
      if (namesake == nullptr) fail("there is no operator {}", op);
      fail("the arguments do not fit {}", namesake->schema);
    }
    // Only the schema tells a device from another string.
    for (int at = 0; at < resolution.schema.args.count; ++at) {
      if (resolution.schema.args.items[at].kind != Param::Kind::kDevice || resolution.given[at] == nullptr)
        continue;
      ExportedArg& arg = args_[resolution.given[at] - args_.data()];
      if (arg.kind != ExportedArg::Kind::kString) continue;
      const Device device = device_named(arg.text);
      arg.text = device.type;
      arg.integer = device.index;
    }
    trace(graph, variables_);
  }

 private:
  using Kind = ExportedArg::Kind;

  static ExportedArg constant(Kind kind, int64_t integer = 0) {
    ExportedArg arg;
    arg.kind = kind;
    arg.integer = integer;
    return arg;
  }

  static ExportedArg convert(std::monostate /*none*/) { return {}; }
  static ExportedArg convert(bool flag) { return constant(Kind::kBool, flag ? 1 : 0); }
  static ExportedArg convert(DType dtype) { return constant(Kind::kDType, static_cast<int64_t>(dtype)); }

  static ExportedArg convert(double real) {
    ExportedArg arg = constant(Kind::kFloat);
    arg.real = real;
    return arg;
  }

  static ExportedArg convert(const std::string& string) {
    ExportedArg arg = constant(Kind::kString);
    arg.text = string;
    return arg;
  }

  ExportedArg convert(const Size& size) {
    if (size.fixed()) return constant(Kind::kInt, size.min);
    ExportedValue value;
    value.kind = ExportedValue::Kind::kInt;
    return input(value, caller_.size_of(size));
  }

  ExportedArg convert(const FakeTensor& tensor) {
    TensorType type{tensor.dtype, {}};
    for (const Size& size : tensor.shape) {
      type.shape.push_back(caller_.size_of(size));
      require(type.shape.back() >= 0, "a tensor cannot have the size {}", size.text);
    }
    ExportedValue value;
    value.dtype = tensor.dtype;
    value.device = device_named(tensor.device);
    value.sizes = record(type.shape);
    value.strides = record(dense_layout(type.shape).strides);
    return input(value, source(kInput, std::ssize(values_), type));
  }

  template <class T>
  ExportedArg convert(const std::vector<T>& items) {
    const std::span<ExportedArg> converted = Tracer::current().region().array<ExportedArg>(items.size());
    for (size_t at = 0; at < items.size(); ++at) converted[at] = convert(items[at]);
    ExportedArg list = constant(Kind::kList);
    list.items = converted;
    return list;
  }

  ExportedArg input(const ExportedValue& value, Arg content) {
    inputs_.push_back(constant(Kind::kValue, std::ssize(values_)));
    values_.push_back(value);
    variables_.push_back(&Variable::make(content));
    return inputs_.back();
  }

  std::span<const RecordedSize> record(const Shape& sizes) {
    Region& region = Tracer::current().region();
    const std::span<RecordedSize> recorded = region.array<RecordedSize>(sizes.size());
    for (int64_t dim = 0; dim < sizes.size(); ++dim) {
      recorded[dim].value = sizes[dim].estimate();
      if (sizes[dim].is_constant()) continue;
      recorded[dim].expression = region.copy(text("s{}", sizes[dim].row()));
      bindings_.bind(recorded[dim].expression, sizes[dim]);
    }
    return recorded;
  }

  FakeCaller& caller_;
  std::vector<ExportedArg> args_;
  std::vector<ExportedArg> inputs_;
  std::vector<ExportedValue> values_;
  std::vector<Variable*> variables_;
  std::vector<std::string> input_names_;
};

void FakeCaller::require_innermost() const {
  if (&Symbols::current() != &symbols_) fail("only a thread's innermost FakeMode may be called");
}

SymInt FakeCaller::size_of(const Size& size) {
  if (size.fixed()) return size.min;
  if (const auto found = sizes_.find(size.text); found != sizes_.end()) return found->second;
  const Range range{std::max(size.min, -kMaxSize), std::min(size.max, kMaxSize)};
  if (size.example < range.min || size.example > range.max)
    fail("the example {} is outside the range of {}", size.example, size.text);
  return sizes_[size.text] = symbols_.declare(size.text, range, size.example);
}

FakeTensor FakeCaller::hand_out(Arg value, Device device) {
  FakeTensor fake = describer_.tensor(value, device);
  for (size_t dim = 0; dim < fake.shape.size(); ++dim) {
    const SymInt size = value.tensor().size(static_cast<int64_t>(dim));
    std::string& name = fake.shape[dim].text;
    // A long text is cut short, and a caller may have named a size u0.
    while (!fake.shape[dim].fixed() && !sizes_.try_emplace(name, size).first->second.is(size)) name += '\'';
  }
  return fake;
}

std::vector<FakeTensor> FakeCaller::call(std::string_view op, const std::vector<FakeArg>& args,
                                         const FakeMode::Keywords& keywords, std::string* graph) {
  require_innermost();
  const Program empty;
  const Signature signature(empty);
  Tracer tracer(catalog_);
  Call call(*this, empty, signature);
  for (const FakeArg& arg : args) call.add({}, arg);
  for (const auto& [name, arg] : keywords) call.add(name, arg);
  call.apply_operator(op);

  std::vector<FakeTensor> results;
  for (const Arg& result : call.answer().results.flat()) {
    for (const Arg& item : result.flat()) {
      if (!item.is_none()) results.push_back(hand_out(item, call.answer().device));
      if (item.kind() == Arg::Kind::kTensor) tracer.graph().outputs.push_back(item.tensor());
    }
  }
  if (graph != nullptr) *graph = print_parts(tracer.graph(), call.input_names());
  return results;
}

std::vector<std::string> FakeCaller::assumptions() {
  require_innermost();
  return describer_.assumptions(0);
}

}  // namespace taper

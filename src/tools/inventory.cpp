#include "tools/inventory.h"

#include <set>
#include <utility>

#include "check/costs.h"
#include "core/fail.h"
#include "fake/resolve.h"

namespace taper {
namespace {

constexpr std::string_view kUnknownSize = "?";

// The ports as the file records them, for a program that does not load. A size is named after the first input
// that has it; what only taper's shape rules could work out stays unknown.
class RecordedPorts {
 public:
  explicit RecordedPorts(const Program& program) : program_(program) {
    for (const RangeConstraint& range : program.ranges) ranges_[range.expression] = &range;
  }

  void add_to(Inventory& inventory) {
    for (size_t i = 0; i < program_.inputs.size(); ++i) {
      const ExportedInput& input = program_.inputs[i];
      const ExportedArg& arg = program_.graph.inputs[i];
      if (input.role != ExportedInput::Role::kUser || arg.kind != ExportedArg::Kind::kValue) continue;
      inventory.inputs.push_back(port(std::string(input.name), python_path(input.path), arg, true));
    }
    for (size_t i = 0; i < program_.outputs.size(); ++i) {
      const ExportedOutput& output = program_.outputs[i];
      if (output.written_input >= 0) continue;
      const std::string name = text("output_{}", inventory.outputs.size());
      inventory.outputs.push_back(port(name, std::string(output.path), program_.graph.outputs[i], false));
    }
  }

 private:
  // L['batch']['ids'] is batch['ids'].
  static std::string python_path(std::string_view path) {
    const size_t end = path.find("']", 3);
    if (!path.starts_with("L['") || end == std::string_view::npos) return std::string(path);
    return text("{}{}", path.substr(3, end - 3), path.substr(end + 2));
  }

  static DType number_dtype(bool is_float, bool is_bool) {
    if (is_bool) return DType::kBool;
    return is_float ? DType::kFloat64 : DType::kInt64;
  }

  Port port(const std::string& name, const std::string& path, const ExportedArg& arg, bool is_input) {
    Port result = {.name = name, .path = path, .shape = {}};
    if (arg.kind != ExportedArg::Kind::kValue) {
      result.dtype =
          number_dtype(arg.kind == ExportedArg::Kind::kFloat, arg.kind == ExportedArg::Kind::kBool);
      return result;
    }
    using Kind = ExportedValue::Kind;
    const ExportedValue& value = program_.graph.values[arg.integer];
    result.dtype = value.kind == Kind::kTensor
                       ? value.dtype
                       : number_dtype(value.kind == Kind::kFloat, value.kind == Kind::kBool);
    for (const RecordedSize& size : value.sizes) {
      if (is_input) name_size(size.expression, text("{}.{}", name, result.shape.size()));
      result.shape.push_back(dimension(size));
    }
    return result;
  }

  void name_size(std::string_view expression, const std::string& name) {
    constexpr std::string_view kPrefix = "Symbol('";
    if (!expression.starts_with(kPrefix)) return;
    const std::string_view rest = expression.substr(kPrefix.size());
    Dimension named = {.text = name};
    if (const auto range = ranges_.find(rest.substr(0, rest.find('\''))); range != ranges_.end()) {
      // PyTorch does not enforce a lower bound of 2 or less.
      named.min = range->second->min > 2 ? *range->second->min : 0;
      named.max = range->second->max.value_or(INT64_MAX);
    }
    named_.emplace(expression, named);
  }

  Dimension dimension(const RecordedSize& size) const {
    if (size.expression.empty()) return {text("{}", size.value), size.value, size.value};
    const auto named = named_.find(size.expression);
    return named != named_.end() ? named->second : Dimension{.text = std::string(kUnknownSize)};
  }

  const Program& program_;
  std::map<std::string_view, const RangeConstraint*> ranges_;
  std::map<std::string_view, Dimension> named_;
};

void add_ports(const Pt2& archive, const std::string& path, const LoadOptions& loading,
               Inventory& inventory) {
  try {
    const Model model = Model::load(path, loading);
    inventory.inputs = model.inputs();
    inventory.outputs = model.outputs();
  } catch (const Error& error) {
    inventory.refusal = error.what();
    RecordedPorts(archive.program()).add_to(inventory);
  }
  std::set<std::string_view> seen = {kUnknownSize};
  for (const Port& input : inventory.inputs) {
    for (const Dimension& size : input.shape) {
      if (!size.fixed() && seen.insert(size.text).second) inventory.ranges.push_back(size);
    }
  }
}

std::string_view role_name(ExportedInput::Role role) {
  if (role == ExportedInput::Role::kParameter) return "parameter";
  return role == ExportedInput::Role::kBuffer ? "buffer" : "constant";
}

void add_weights(const Pt2& archive, Inventory& inventory) {
  const Program& program = archive.program();
  for (int64_t i = 0; i < std::ssize(program.inputs); ++i) {
    const ExportedInput& input = program.inputs[i];
    const ExportedArg& arg = program.graph.inputs[i];
    if (input.role == ExportedInput::Role::kUser || arg.kind != ExportedArg::Kind::kValue) continue;
    const ExportedValue& value = program.graph.values[arg.integer];
    WeightEntry weight = {input.name, role_name(input.role), value.dtype, {}};
    for (const RecordedSize& size : value.sizes) weight.shape.push_back(size.value);
    inventory.weights.push_back(std::move(weight));
  }
  inventory.weight_bytes = weight_bytes(archive);
}

void add_operators(const Catalog& catalog, const ExportedGraph& graph, Inventory& inventory);

void add_subgraph_operators(const Catalog& catalog, std::span<const ExportedArg> args, Inventory& inventory) {
  for (const ExportedArg& arg : args) {
    if (arg.graph != nullptr) add_operators(catalog, *arg.graph, inventory);
    add_subgraph_operators(catalog, arg.items, inventory);
  }
}

void add_operators(const Catalog& catalog, const ExportedGraph& graph, Inventory& inventory) {
  for (const ExportedNode& node : graph.nodes) {
    OperatorUse& use = inventory.operators[node.target];
    ++use.count;
    use.supported = use.supported && resolve(catalog, graph, node).op != nullptr;
    add_subgraph_operators(catalog, node.inputs, inventory);
  }
}

}  // namespace

Inventory take_inventory(const Pt2& archive, const std::string& path, const LoadOptions& loading) {
  Inventory inventory;
  add_ports(archive, path, loading, inventory);
  add_weights(archive, inventory);
  add_operators(Catalog(loading.operators), archive.program().graph, inventory);
  return inventory;
}

}  // namespace taper

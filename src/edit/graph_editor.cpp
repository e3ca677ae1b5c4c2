#include "edit/graph_editor.h"

#include <rapidjson/document.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "core/dtype.h"
#include "core/fail.h"
#include "formats/pt2/provenance.h"

namespace taper::edit {
namespace {

using Dom = rapidjson::Value;
using TextWriter = rapidjson::Writer<rapidjson::StringBuffer>;

// Numbers are held as strings behind this byte, which UTF-8 never has, so that none is rounded.
constexpr char kNumberMark = '\xFF';

struct NumberKeeper : rapidjson::Document {
  using rapidjson::Document::Document;

  // NOLINTNEXTLINE(readability-identifier-naming): RapidJSON's name
  bool RawNumber(const char* digits, rapidjson::SizeType length, bool /*copy*/) {
    return String((kNumberMark + std::string(digits, length)).c_str(), length + 1, true);
  }
};

struct NumberRestorer : TextWriter {
  using TextWriter::TextWriter;

  // NOLINTNEXTLINE(readability-identifier-naming): RapidJSON's name
  bool String(const char* chars, rapidjson::SizeType length, bool /*copy*/) {
    if (length == 0 || chars[0] != kNumberMark) return TextWriter::String(chars, length);
    return RawValue(chars + 1, length - 1, rapidjson::kNumberType);
  }
};

Dom& member(Dom& object, const char* name) {
  if (!object.IsObject() || !object.HasMember(name)) fail("the graph's JSON lacks '{}'", name);
  return object[name];
}

// The one member of a union.
Dom& chosen(Dom& object) { return object.MemberBegin()->value; }

// A node's history in the exporter and its outer frames are most of a graph's text, which every load reads.
void shorten_metadata(Dom& node) {
  if (!node.HasMember("metadata") || !node["metadata"].IsObject()) return;
  Dom& metadata = node["metadata"];
  metadata.EraseMember("from_node");
  const auto trace = metadata.FindMember("stack_trace");
  if (trace == metadata.MemberEnd() || !trace->value.IsString()) return;
  const std::string_view kept = innermost_frame({trace->value.GetString(), trace->value.GetStringLength()});
  // The allocator owns the text, unless it is short enough to lie in the value itself.
  if (kept.size() > sizeof(Dom)) trace->value.SetString(rapidjson::StringRef(kept.data(), kept.size()));
}

std::string json_list(const std::vector<std::string>& items) {
  std::string list;
  append_list(list, items);
  return "[" + list + "]";
}

std::string json_object(std::initializer_list<std::pair<const char*, std::string>> members) {
  std::string object;
  for (const auto& [key, value] : members)
    append(object, R"({}"{}":{})", object.empty() ? "" : ",", key, value);
  return "{" + object + "}";
}

std::string json_name(std::string_view name) { return json_object({{"name", json_string(name)}}); }
std::string json_tensor(std::string_view name) { return json_object({{"as_tensor", json_name(name)}}); }

std::string json_size(int64_t value, std::string_view expression = {}) {
  std::string number = json_object({{"as_int", std::to_string(value)}});
  if (expression.empty()) return number;
  return json_object({{"as_expr", json_object({{"expr_str", json_string(expression)},
                                               {"hint", value < 0 ? "null" : number}})}});
}

std::string json_real(double number) {
  rapidjson::StringBuffer buffer;
  TextWriter(buffer).Double(number);
  return buffer.GetString();
}

template <class Items, class Write>
std::vector<std::string> each(const Items& items, const Write& write) {
  std::vector<std::string> written;
  written.reserve(items.size());
  for (const auto& item : items) written.push_back(write(item));
  return written;
}

std::string unused_name(std::set<std::string>& taken, const std::string& wanted) {
  std::string name = wanted;
  for (int64_t count = 1; !taken.insert(name).second; ++count) name = text("{}_{}", wanted, count);
  return name;
}

}  // namespace

std::vector<int64_t> memory_order(Extents strides) {
  std::vector<int64_t> order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return strides[a] > strides[b]; });
  return order;
}

std::string json_string(std::string_view text) {
  rapidjson::StringBuffer buffer;
  TextWriter(buffer).String(std::string(text).c_str(), static_cast<rapidjson::SizeType>(text.size()));
  return buffer.GetString();
}

Described Described::like(const ExportedValue& value) {
  Described result{std::string(value.name), value.dtype, value.device, {}, {}};
  result.sizes =
      each(value.sizes, [](const RecordedSize& size) { return json_size(size.value, size.expression); });
  result.strides.resize(value.sizes.size());
  std::vector<int64_t> hints;
  for (const RecordedSize& stride : value.strides)
    hints.push_back(stride.value < 0 ? INT64_MAX : stride.value);
  const std::vector<int64_t> order = memory_order(hints);
  int64_t fixed = 1;
  int64_t hint = 1;
  std::string factors;
  for (auto dim = order.rbegin(); dim != order.rend(); ++dim) {
    result.strides[*dim] =
        factors.empty() ? json_size(fixed) : json_size(hint, text("Mul(Integer({}){})", fixed, factors));
    const RecordedSize& size = value.sizes[*dim];
    hint = hint < 0 || size.value < 0 ? -1 : checked_mul(hint, size.value);
    if (size.expression.empty()) fixed = checked_mul(fixed, size.value);
    if (!size.expression.empty()) append(factors, ", {}", size.expression);
  }
  return result;
}

Described Described::dense(Extents shape, Device device) {
  Described result{{}, DType::kFloat32, device, {}, {}};
  int64_t stride = 1;
  for (auto size = shape.rbegin(); size != shape.rend(); stride *= *size++) {
    result.sizes.insert(result.sizes.begin(), json_size(*size));
    result.strides.insert(result.strides.begin(), json_size(stride));
  }
  return result;
}

Described Described::of(const Tensor& tensor, Device device) {
  const auto write = [](int64_t size) { return json_size(size); };
  return {{}, tensor.dtype(), device, each(tensor.shape(), write), each(tensor.strides(), write)};
}

Described Described::as(DType other) const {
  Described result = *this;
  result.dtype = other;
  return result;
}

std::string Described::meta(bool requires_grad) const {
  const std::string index = device.index < 0 ? "null" : std::to_string(device.index);
  return json_object({{"dtype", std::to_string(traits_of(dtype).pt2_code)},
                      {"sizes", json_list(sizes)},
                      {"requires_grad", requires_grad ? "true" : "false"},
                      {"device", json_object({{"type", json_string(device.type)}, {"index", index}})},
                      {"strides", json_list(strides)},
                      {"storage_offset", json_size(offset)},
                      {"layout", "7"}});
}

Operand::Operand(const char* name, const char* type, const std::string& value, bool is_keyword)
    : json(json_object({{"name", json_string(name)},
                        {"arg", json_object({{type, value}})},
                        {"kind", is_keyword ? "2" : "1"}})) {}
Operand::Operand(const char* name, const Described& tensor)
    : Operand(name, "as_tensor", json_name(tensor.name)) {}
Operand::Operand(const char* name, const std::vector<Described>& tensors)
    : Operand(name, "as_tensors",
              json_list(each(tensors, [](const Described& item) { return json_name(item.name); }))) {}
Operand::Operand(const char* name, int number) : Operand(name, "as_int", std::to_string(number)) {}
Operand::Operand(const char* name, double number) : Operand(name, "as_float", json_real(number)) {}
Operand::Operand(const char* name, DType dtype)
    : Operand(name, "as_scalar_type", std::to_string(traits_of(dtype).pt2_code)) {}
Operand::Operand(const char* name, const std::vector<int64_t>& numbers)
    : Operand(name, "as_ints", json_list(each(numbers, [](int64_t item) { return std::to_string(item); }))) {}
Operand Operand::contiguous_format() { return {"memory_format", "as_memory_format", "1", true}; }

struct GraphEditor::Impl {
  struct NewNode {
    std::string target;
    std::string inputs;
    std::string metadata;
    Described result;
  };

  Impl(std::string_view json, const Program& original)
      : program(original),
        root(parse(json)),
        graph(member(member(root, "graph_module"), "graph")),
        specs(member(member(member(root, "graph_module"), "signature"), "input_specs")),
        tokens(specs.Size() - program.inputs.size()) {
    for (const ExportedValue& value : program.graph.values) value_names.emplace(value.name);
    for (const ExportedNode& node : program.graph.nodes) value_names.emplace(node.name);
    for (const ExportedInput& input : program.inputs) module_names.emplace(input.name);
  }

  Dom parse(std::string_view json) {
    NumberKeeper document(&allocator);
    auto generate = [&](rapidjson::Document&) {
      rapidjson::MemoryStream stream(json.data(), json.size());
      constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;
      if (rapidjson::Reader().Parse<kFlags>(stream, document).IsError()) fail("the graph's JSON is damaged");
      return true;
    };
    document.Populate(generate);
    Dom value;
    value.Swap(document);
    return value;
  }

  Dom& spec(int64_t input) { return specs[static_cast<rapidjson::SizeType>(tokens + input)]; }
  const ExportedValue& value(int64_t input) const {
    return program.graph.values[program.graph.inputs[input].integer];
  }

  void describe(const Described& tensor) {
    member(graph, "tensor_values")
        .AddMember(parse(json_string(tensor.name)), parse(tensor.meta(parameters.contains(tensor.name))),
                   allocator);
  }

  // The buffers go before the user's inputs, as PyTorch has them.
  void edit_inputs(Dom& list, const std::vector<std::string>& added) {
    Dom edited(rapidjson::kArrayType);
    const auto first_users =
        std::ranges::find(program.inputs, ExportedInput::Role::kUser, &ExportedInput::role);
    const size_t place_of_buffers = tokens + (first_users - program.inputs.begin());
    for (rapidjson::SizeType at = 0; at <= list.Size(); ++at) {
      for (size_t buffer = 0; at == place_of_buffers && buffer < added.size(); ++buffer)
        edited.PushBack(parse(added[buffer]), allocator);
      if (at < list.Size() && !removed.contains(at)) edited.PushBack(list[at], allocator);
    }
    list = edited;
  }

  void edit_nodes() {
    Dom& nodes = member(graph, "nodes");
    Dom edited(rapidjson::kArrayType);
    for (rapidjson::SizeType at = 0; at <= nodes.Size(); ++at) {
      for (const NewNode& node : new_nodes[at]) {
        edited.PushBack(parse(json_object({{"target", json_string(node.target)},
                                           {"inputs", node.inputs},
                                           {"outputs", json_list({json_tensor(node.result.name)})},
                                           {"metadata", node.metadata},
                                           {"is_hop_single_tensor_return", "null"},
                                           {"name", json_string(node.result.name)}})),
                        allocator);
        describe(node.result);
      }
      if (at < nodes.Size()) edited.PushBack(nodes[at], allocator);
    }
    nodes = edited;
  }

  void forget_removed_values() {
    std::set<std::string_view> names = renamed;
    for (const size_t place : removed) names.insert(value(static_cast<int64_t>(place - tokens)).name);
    Dom& values = member(graph, "tensor_values");
    for (auto item = values.MemberBegin(); item != values.MemberEnd();)
      item = names.contains(item->name.GetString()) ? values.RemoveMember(item) : item + 1;
  }

  const Program& program;
  rapidjson::Document::AllocatorType allocator;
  Dom root;
  Dom& graph;
  Dom& specs;
  size_t tokens;
  std::set<std::string> value_names;
  std::set<std::string> module_names;
  std::set<size_t> removed;
  std::set<std::string_view> renamed;  // whose names go to new nodes
  std::set<std::string> parameters;
  bool is_frozen = false;
  std::vector<Described> buffers;
  std::vector<std::string> buffer_specs;
  std::map<std::string, Device> devices;
  std::map<size_t, std::vector<NewNode>> new_nodes;
  size_t place = 0;
  std::string stem;
};

GraphEditor::GraphEditor(std::string_view json, const Program& program)
    : impl_(std::make_unique<Impl>(json, program)) {}

GraphEditor::~GraphEditor() = default;

bool GraphEditor::is_persistent(int64_t input) const {
  const ExportedInput::Role role = impl_->program.inputs[input].role;
  if (role != ExportedInput::Role::kBuffer) return role == ExportedInput::Role::kParameter;
  return member(chosen(impl_->spec(input)), "persistent").IsTrue();
}

void GraphEditor::remove_input(int64_t input) { impl_->removed.insert(impl_->tokens + input); }

Described GraphEditor::add_buffer(int64_t input, const char* suffix, const Tensor& value,
                                  std::string& module_name) {
  Described buffer = Described::of(value, impl_->value(input).device);
  buffer.name = unused_name(impl_->value_names, text("{}_{}", impl_->value(input).name, suffix));
  module_name = unused_name(impl_->module_names, text("{}_{}", impl_->program.inputs[input].name, suffix));
  impl_->buffers.push_back(buffer);
  impl_->devices[module_name] = buffer.device;
  impl_->buffer_specs.push_back(
      json_object({{"buffer", json_object({{"arg", json_name(buffer.name)},
                                           {"buffer_name", json_string(module_name)},
                                           {"persistent", "true"}})}}));
  return buffer;
}

Described GraphEditor::add_parameter(const std::string& module_name, const Tensor& value, Device device) {
  if (!impl_->module_names.insert(module_name).second)
    fail("the model has a weight '{}' already", module_name);
  Described parameter = Described::of(value, device);
  parameter.name = unused_name(impl_->value_names, text("p_added_{}", impl_->parameters.size()));
  impl_->parameters.insert(parameter.name);
  impl_->buffers.push_back(parameter);
  impl_->devices[module_name] = device;
  impl_->buffer_specs.push_back(json_object(
      {{"parameter",
        json_object({{"arg", json_name(parameter.name)}, {"parameter_name", json_string(module_name)}})}}));
  return parameter;
}

void GraphEditor::freeze_parameters() {
  impl_->is_frozen = true;
  for (auto& value : member(impl_->graph, "tensor_values").GetObject())
    member(value.value, "requires_grad").SetBool(false);
}

bool GraphEditor::is_frozen() const { return impl_->is_frozen; }

Device GraphEditor::device_of(const std::string& module_name) const { return impl_->devices.at(module_name); }

void GraphEditor::move_to(size_t node, std::string_view stem) {
  impl_->place = node;
  impl_->stem = stem;
}

Described GraphEditor::add_node(const char* op, const std::vector<Operand>& operands, Described result,
                                std::string_view note) {
  const std::string_view overload = op;
  result.name =
      unused_name(impl_->value_names, text("{}_{}", impl_->stem, overload.substr(0, overload.find('.'))));
  impl_->new_nodes[impl_->place].push_back(
      {text("torch.ops.aten.{}", op),
       json_list(each(operands, [](const Operand& item) { return item.json; })),
       note.empty() ? "{}"
                    : json_object({{"custom", json_string(R"({"taper": )" + json_string(note) + "}")}}),
       result});
  return result;
}

void GraphEditor::rename_last(int64_t input) {
  impl_->new_nodes[impl_->place].back().result.name = impl_->value(input).name;
}

Described GraphEditor::set_result_aside(size_t node) {
  const ExportedGraph& graph = impl_->program.graph;
  const ExportedValue& value = graph.values[graph.nodes[node].outputs[0].integer];
  Described aside = Described::like(value);
  aside.name = unused_name(impl_->value_names, text("{}_before", value.name));
  impl_->renamed.insert(value.name);
  impl_->describe(aside);
  Dom& edited = member(impl_->graph, "nodes")[static_cast<rapidjson::SizeType>(node)];
  member(edited, "outputs")[0] = impl_->parse(json_tensor(aside.name));
  if (edited.HasMember("name")) edited["name"] = impl_->parse(json_string(aside.name));
  return aside;
}

void GraphEditor::take_result_of(size_t node) {
  const ExportedGraph& graph = impl_->program.graph;
  impl_->new_nodes[impl_->place].back().result.name = graph.values[graph.nodes[node].outputs[0].integer].name;
}

void GraphEditor::replace_operand(size_t node, const ExportedArg* operand, const Described& value) {
  const std::span<const ExportedArg> args = impl_->program.graph.nodes[node].inputs;
  Dom& inputs = member(member(impl_->graph, "nodes")[static_cast<rapidjson::SizeType>(node)], "inputs");
  for (rapidjson::SizeType at = 0; at < args.size(); ++at) {
    Dom& given = chosen(member(inputs[at], "arg"));
    if (&args[at] == operand) given = impl_->parse(json_name(value.name));
    for (rapidjson::SizeType item = 0; item < args[at].items.size(); ++item) {
      if (&args[at].items[item] == operand) given[item] = impl_->parse(json_name(value.name));
    }
  }
}

std::string GraphEditor::finish() {
  impl_->forget_removed_values();
  for (const Described& buffer : impl_->buffers) impl_->describe(buffer);
  impl_->edit_inputs(member(impl_->graph, "inputs"),
                     each(impl_->buffers, [](const Described& item) { return json_tensor(item.name); }));
  impl_->edit_inputs(impl_->specs, impl_->buffer_specs);
  for (Dom& node : member(impl_->graph, "nodes").GetArray()) shorten_metadata(node);
  impl_->edit_nodes();
  rapidjson::StringBuffer buffer;
  NumberRestorer writer(buffer);
  impl_->root.Accept(writer);
  return {buffer.GetString(), buffer.GetSize()};
}

}  // namespace taper::edit

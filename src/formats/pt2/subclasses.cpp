// Weights that are tensor subclasses around other tensors, as torchao's are. An export reaches their inner
// tensors by an operator, and each of those becomes a weight of its own. No model without them links this.
#include <deque>
#include <map>

#include "core/fail.h"
#include "formats/pt2/subclasses.h"
#include "formats/pt2/torch_save.h"
#include "formats/pt2/weights.h"
#include "formats/strings.h"
#include "graph/define.h"

namespace taper {

class SubclassReader {
 public:
  SubclassReader(const WeightSource& source, Weights& weights)
      : source_(source), region_(source.region), program_(source.program), weights_(weights) {}

  void run() {
    if (std::ranges::none_of(program_.graph.nodes, is_access)) return;
    const std::span<const ExportedValue> values = program_.graph.values;
    values_.assign(values.begin(), values.end());
    for (size_t at = 0; at < program_.inputs.size(); ++at) {
      if (program_.inputs[at].role != ExportedInput::Role::kUser)
        old_weights_.emplace(program_.inputs[at].name, program_.graph.inputs[at].integer);
    }
    find_wrappers("weights");
    find_wrappers("constants");
    std::vector<ExportedOutput> outputs(program_.outputs.begin(), program_.outputs.end());
    keep_plain_inputs(outputs);
    for (const ExportedNode& node : program_.graph.nodes) rewrite(node);
    refuse_wrappers(program_.graph.outputs, "an output");
    program_.graph = {kept(values_), kept(arguments_), program_.graph.outputs, kept(nodes_)};
    program_.inputs = kept(inputs_);
    program_.outputs = kept(outputs);
  }

 private:
  // PyTorch nests two or three. The limit ends a cycle.
  static constexpr int kMaxDepth = 8;

  struct Wrapper {
    const TorchSave* file;
    const Pickled* object;
    std::string_view name;
    int depth = 0;
  };

  static bool is_access(const ExportedNode& node) {
    return node.target == kSubclassAccess && node.inputs.size() == 2 && node.outputs.size() == 1 &&
           node.inputs[0].kind == ExportedArg::Kind::kValue &&
           node.outputs[0].kind == ExportedArg::Kind::kValue;
  }

  // It is saved as _rebuild_from_type_v2(_rebuild_wrapper_subclass, type, arguments, attributes).
  static bool is_wrapper(const Pickled& object) {
    return object.text == "_rebuild_from_type_v2" && object.arguments != nullptr &&
           object.arguments->item(0).text == "_rebuild_wrapper_subclass";
  }

  template <class T>
  std::span<const T> kept(const std::vector<T>& items) {
    const std::span<T> copy = region_.array<T>(items.size());
    std::ranges::copy(items, copy.begin());
    return copy;
  }

  void note(std::string_view name, const TorchSave& file, const Pickled* object) {
    if (object == nullptr || !is_wrapper(*object)) return;
    for (auto [at, end] = old_weights_.equal_range(name); at != end; ++at)
      wrappers_.emplace(at->second, Wrapper{&file, object, at->first});
  }

  void find_wrappers(const char* folder) {
    const Zip& zip = source_.zip;
    if (const ZipEntry* all = zip.find(text("data/{}/{}.pt", folder, source_.program_name))) {
      if (all->size == 0) return;
      const TorchSave& file = files_.emplace_back(*all);
      for (const auto& [name, value] : old_weights_)
        note(name, file, file.pickle().find(file.pickle().root(), name));
      return;
    }
    Region scratch;
    Index seen;
    const Blob config =
        zip.at(text("data/{}/{}_{}_config.json", folder, source_.program_name, folder)).read(kMaxJsonBytes);
    for (const Json& payload : parse_json(chars_of(config.bytes), scratch).at("config").items()) {
      if (!old_weights_.contains(payload.key()) || payload.at("use_pickle").integer() == 0) continue;
      const ZipEntry& entry = zip.at(text("data/{}/{}", folder, payload.at("path_name").string()));
      const auto place = std::ssize(files_);
      if (seen.insert(entry.name, place) != place) fail("two weights are pickled as {}", entry.name);
      const TorchSave& file = files_.emplace_back(entry);
      note(payload.key(), file, &file.pickle().root());
    }
  }

  const Wrapper* wrapper_of(const ExportedArg& arg) const {
    const auto found = wrappers_.find(arg.integer);
    return arg.kind == ExportedArg::Kind::kValue && found != wrappers_.end() ? &found->second : nullptr;
  }

  void keep_plain_inputs(std::vector<ExportedOutput>& outputs) {
    std::vector<int64_t> places;
    for (size_t at = 0; at < program_.inputs.size(); ++at) {
      places.push_back(std::ssize(inputs_));
      if (wrapper_of(program_.graph.inputs[at]) != nullptr) continue;
      inputs_.push_back(program_.inputs[at]);
      arguments_.push_back(program_.graph.inputs[at]);
    }
    for (ExportedOutput& output : outputs) {
      if (output.written_input < 0) continue;
      refuse_wrappers(program_.graph.inputs.subspan(output.written_input, 1), "a write");
      output.written_input = places[output.written_input];
    }
    weights_.weights_.resize(inputs_.size());
  }

  // NOLINTNEXTLINE(misc-no-recursion): the reader limits the depth
  void refuse_wrappers(std::span<const ExportedArg> args, std::string_view user) const {
    for (const ExportedArg& arg : args) {
      refuse_wrappers(arg.items, user);
      const Wrapper* const wrapper = wrapper_of(arg);
      if (wrapper == nullptr) continue;
      const Pickled& type = wrapper->object->arguments->item(1);
      fail(
          "'{}' is a {}.{}, and only its Python code knows what {} does with it: call run_decompositions() "
          "before saving",
          wrapper->name, type.module, type.text, user);
    }
  }

  void rewrite(ExportedNode node) {
    const Wrapper* const outer = node.inputs.empty() ? nullptr : wrapper_of(node.inputs[0]);
    if (outer != nullptr && node.target == "aten::_assert_tensor_metadata") return;
    if (!is_access(node)) {
      refuse_wrappers(node.inputs, node.target);
      return nodes_.push_back(node);
    }
    if (outer == nullptr)
      fail("'{}' is a tensor subclass, which only a weight may be", values_[node.inputs[0].integer].name);
    const std::string_view attribute = node.inputs[1].text;
    const Pickled& attributes = outer->object->arguments->item(3);
    const Pickled* inner = outer->file->pickle().find(attributes, attribute);
    // A class with __slots__ saves the pair (its dict, its slots).
    for (size_t at = 0; inner == nullptr && attributes.capacity == 0 && at < attributes.items.size(); ++at)
      inner = outer->file->pickle().find(attributes.item(at), attribute);
    if (inner == nullptr) fail("'{}' is saved without its '{}'", outer->name, attribute);
    const Wrapper found{outer->file, inner, region_.copy(text("{}.{}", outer->name, attribute)),
                        outer->depth + 1};
    if (found.depth > kMaxDepth)
      fail("'{}' lies in over {} subclasses, which is the limit", found.name, kMaxDepth);
    if (is_wrapper(*inner)) {
      wrappers_.emplace(node.outputs[0].integer, found);
      return;
    }
    // The node stays, as an identity, so that a tailored build has this reader.
    std::vector<ExportedArg> operands(node.inputs.begin(), node.inputs.end());
    operands[0].integer = weight_for(found, values_[node.outputs[0].integer]);
    node.inputs = kept(operands);
    nodes_.push_back(node);
  }

  // The place among the graph's values of an inner tensor.
  int64_t weight_for(const Wrapper& inner, ExportedValue recorded) {
    const int64_t place = new_weights_.insert(inner.name, std::ssize(values_));
    if (place != std::ssize(values_)) return place;
    if (recorded.kind != ExportedValue::Kind::kTensor || old_weights_.contains(inner.name))
      fail("'{}' is not an inner tensor", inner.name);
    recorded.requires_grad = false;
    values_.push_back(recorded);
    Weights::Weight& weight = weights_.weights_.emplace_back();
    weight.archive = inner.file->owner();
    weights_.settle(std::ssize(inputs_), inner.file->locate(*inner.object, inner.name, weight.tensor));
    inputs_.push_back({ExportedInput::Role::kConstant, inner.name, {}});
    ExportedArg& argument = arguments_.emplace_back();
    argument.kind = ExportedArg::Kind::kValue;
    return argument.integer = place;
  }

  const WeightSource& source_;
  Region& region_;
  Program& program_;
  Weights& weights_;
  std::deque<TorchSave> files_;
  std::multimap<std::string_view, int64_t> old_weights_;  // from a name to the graph's values
  Index new_weights_;                                     // likewise
  std::map<int64_t, Wrapper> wrappers_;                   // by the graph's values

  // Of the new program.
  std::vector<ExportedValue> values_;
  std::vector<ExportedArg> arguments_;
  std::vector<ExportedInput> inputs_;
  std::vector<ExportedNode> nodes_;
};

void unwrap_subclasses(const WeightSource& source, Weights& weights) {
  SubclassReader(source, weights).run();
}

namespace {

Value inner_tensor(Value inner, std::string_view /*attribute*/) { return inner; }

constexpr SubclassRules kSubclassRules{{}, unwrap_subclasses};

constexpr Operator with_subclass_rules(Operator op) {
  op.view = &kSubclassRules;
  return op;
}

}  // namespace

extern constexpr Operator kExportAccessSubclassInnerTensor = with_subclass_rules(
    def<"export::access_subclass_inner_tensor(Tensor src_subclass_tensor, str attr) -> Tensor",
        inner_tensor>());

}  // namespace taper

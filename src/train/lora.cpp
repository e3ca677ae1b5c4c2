// LoRA, as an edit of the exported graph. So the result is a .pt2 like any other, whatever its weights'
// width.
#include <cmath>
#include <map>
#include <set>

#include "core/fail.h"
#include "edit/archive.h"
#include "edit/nodes.h"
#include "formats/safetensors.h"
#include "train/random_words.h"
#include "train/trainer_impl.h"

namespace taper {
namespace {

using edit::Described;

// Among the archive's extra files. The second is the path of the module that PEFT would wrap.
constexpr const char* kConfigFile = "adapter_config.json";
constexpr const char* kRootFile = "adapter_root.txt";

constexpr int64_t kHighestRank = 4096;

struct LinearLayer {
  size_t node;
  std::string module;
  const ExportedValue* x;
  const ExportedValue* y;
};

std::string_view before_last(std::string_view path) { return path.substr(0, path.rfind('.') + 1); }

// The products of a value that depends on the inputs with a matrix that does not.
std::vector<LinearLayer> linear_layers(const Program& program) {
  const ExportedGraph& graph = program.graph;
  std::vector<bool> varies(graph.values.size());
  std::vector<std::string_view> weight_names(graph.values.size());
  for (size_t at = 0; at < graph.inputs.size(); ++at) {
    if (!edit::is_value(&graph.inputs[at])) continue;
    varies[graph.inputs[at].integer] = program.inputs[at].role == ExportedInput::Role::kUser;
    weight_names[graph.inputs[at].integer] = program.inputs[at].name;
  }
  std::vector<LinearLayer> layers;
  for (const ExportedNode& node : graph.nodes) {
    const std::vector<const ExportedArg*> operands = edit::values_among(node.inputs);
    for (const ExportedArg* result : edit::values_among(node.outputs)) {
      varies[result->integer] =
          std::ranges::any_of(operands, [&](auto* arg) { return varies[arg->integer]; });
      if (!operands.empty()) weight_names[result->integer] = weight_names[operands[0]->integer];
    }
    const size_t first = edit::is_one_of(node, "addmm ") ? 1 : 0;
    if (!edit::is_one_of(node, "linear addmm mm matmul ") || operands.size() < first + 2 ||
        node.outputs.size() != 1 || node.target.ends_with("out"))
      continue;
    const int64_t x = operands[first]->integer;
    const int64_t weight = operands[first + 1]->integer;
    if (!varies[x] || varies[weight] || graph.values[weight].sizes.size() != 2 ||
        !is_float(graph.values[x].dtype) || is_complex(graph.values[x].dtype) ||
        graph.values[x].sizes.empty())
      continue;
    // A module with several matrices, such as MultiheadAttention, names each.
    std::string_view name = weight_names[weight];
    strip_suffix(name, "_codes");
    std::string module(name.ends_with(".weight") && !node.module.empty() &&
                               !name.starts_with(text("{}.", node.module))
                           ? node.module  // it is tied to another module's
                       : name.ends_with(".weight") ? name.substr(0, name.rfind('.'))
                                                   : "");
    if (module.empty()) module = text("{}_adapter", name);
    layers.push_back({static_cast<size_t>(&node - graph.nodes.data()), module, &graph.values[x],
                      &graph.values[node.outputs[0].integer]});
  }
  return layers;
}

std::vector<LinearLayer> chosen_layers(std::vector<LinearLayer> all, std::span<const std::string> patterns) {
  if (all.empty()) fail("the model has no linear layer for LoRA");
  const auto matches = [](const std::string& pattern, const LinearLayer& layer) {
    return names_match(pattern, layer.module) || names_match("*." + pattern, layer.module);
  };
  for (const std::string& pattern : patterns) {
    if (std::ranges::any_of(all, [&](const LinearLayer& layer) { return matches(pattern, layer); })) continue;
    std::set<std::string> names;
    for (const LinearLayer& layer : all) names.emplace(layer.module.substr(before_last(layer.module).size()));
    std::string listed;
    append_list(listed, std::vector(names.begin(), names.end()));
    fail("the pattern '{}' matches no linear layer; their last names are: {}", pattern, listed);
  }
  // As PEFT leaves out a language model's head.
  const std::string head = all.front().module != all.back().module ? all.back().module : "";
  std::erase_if(all, [&](const LinearLayer& layer) {
    return patterns.empty()
               ? layer.module == head
               : std::ranges::none_of(patterns, [&](auto& pattern) { return matches(pattern, layer); });
  });
  return all;
}

// What a wrapper that was written for the export puts before every name.
std::string common_root(const Program& program, std::span<const LinearLayer> layers) {
  std::string_view root = before_last(layers[0].module);
  const auto share_with = [&](std::string_view name) {
    while (!name.starts_with(root)) root = before_last(root.substr(0, root.size() - 1));
  };
  for (const LinearLayer& layer : layers) share_with(before_last(layer.module));
  for (const ExportedInput& input : program.inputs) {
    if (input.role == ExportedInput::Role::kParameter) share_with(input.name);
  }
  return std::string(root);
}

class AdapterWriter {
 public:
  AdapterWriter(const Model::Impl& model, const LoraOptions& options)
      : editor(chars_of(edit::graph_json(model).bytes), model.archive.program()), options_(options) {
    editor.freeze_parameters();
  }

  // As in PEFT, the adapter computes in float32 beside half-precision weights.
  void adapt(const LinearLayer& layer, double factor) {
    const DType dtype = compute_type(layer.x->dtype);
    const Described plain = editor.set_result_aside(layer.node);
    editor.move_to(layer.node + 1, text("{}_lora", layer.y->name));
    const auto cast = [&](const Described& x, DType to) {
      return x.dtype == to ? x : editor.add_node("to.dtype", {{"self", x}, {"dtype", to}}, x.as(to));
    };
    const auto multiply = [&](const Described& x, const char* name, int64_t columns, int64_t depth) {
      std::vector<RecordedSize> sizes(layer.y->sizes.begin(), layer.y->sizes.end());
      std::vector<RecordedSize> strides(sizes.size());
      sizes.back() = {columns, {}};
      ExportedValue result = *layer.y;
      result.sizes = sizes;
      result.strides = strides;
      return editor.add_node("linear.default",
                             {{"input", x}, {"weight", matrix(layer, name, dtype, columns, depth)}},
                             Described::like(result).as(dtype));
    };
    Described y = multiply(cast(Described::like(*layer.x), dtype), "lora_A", options_.rank,
                           layer.x->sizes.back().value);
    if (factor != 1) y = editor.add_node("mul.Tensor", {{"self", y}, {"other", factor}}, y);
    y = multiply(y, "lora_B", layer.y->sizes.back().value, options_.rank);
    cast(editor.add_node("add.Tensor", {{"self", plain}, {"other", y}}, y), plain.dtype);
    editor.take_result_of(layer.node);
  }

  edit::GraphEditor editor;
  edit::NewWeights weights;

 private:
  // The first starts as nn.Linear does, and the second as zeros.
  Described matrix(const LinearLayer& layer, std::string_view kind, DType dtype, int64_t rows,
                   int64_t depth) {
    const std::string name = text("{}.{}.weight", layer.module, kind);
    if (const auto found = matrices_.find(name); found != matrices_.end()) return found->second;
    const Tensor value = zeros_of(dtype, {{rows, depth}});
    for (int64_t at = 0; kind == "lora_A" && at < value.numel(); ++at) {
      const double uniform = static_cast<double>(next_random(random_) >> 11) * 0x1p-52 - 1;
      const double weight = uniform / std::sqrt(static_cast<double>(depth));
      if (dtype == DType::kFloat32) value.values<float>()[at] = static_cast<float>(weight);
      if (dtype == DType::kFloat64) value.values<double>()[at] = weight;
    }
    weights.parameters.push_back({name, value});
    return matrices_[name] = editor.add_parameter(name, value, layer.y->device);
  }

  const LoraOptions& options_;
  uint64_t random_ = options_.seed;
  std::map<std::string, Described> matrices_;
};

std::string config_of(std::span<const LinearLayer> layers, std::string_view root, int64_t rank,
                      double alpha) {
  std::set<std::string> modules;
  for (const LinearLayer& layer : layers) modules.insert(edit::json_string(layer.module.substr(root.size())));
  std::string listed;
  append_list(listed, std::vector(modules.begin(), modules.end()));
  return text(
      R"({ "peft_type": "LORA", "r": {}, "lora_alpha": {}, "lora_dropout": 0.0, "bias": "none", "target_modules": [{}] })"
      "\n",
      rank, alpha, listed);
}

}  // namespace

Model add_lora(const Model& model, const LoraOptions& options) {
  if (options.rank < 1 || options.rank > kHighestRank)
    fail("LoRA's rank must be from 1 to {}, not {}", kHighestRank, options.rank);
  if (!std::isfinite(options.alpha) || options.alpha < 0)
    fail("LoRA's alpha must be a number from 0 up, not {}", options.alpha);
  const Model::Impl& base = *model.impl();
  if (std::ranges::count(base.archive.extra_files(), kRootFile) > 0)
    fail("the model has adapters already: train it as it is, without LoRA's options");
  const BudgetScope scope(base.budget);
  const Program& program = base.archive.program();
  const std::vector<LinearLayer> all = linear_layers(program);
  const std::vector<LinearLayer> layers = chosen_layers(all, options.layers);
  const double alpha = options.alpha != 0 ? options.alpha : static_cast<double>(options.rank);
  const std::string root = common_root(program, all);
  const Blob archive = [&] {
    AdapterWriter writer(base, options);
    for (const LinearLayer& layer : layers) writer.adapt(layer, alpha / static_cast<double>(options.rank));
    writer.weights.extra_files = {{kConfigFile, config_of(layers, root, options.rank, alpha)},
                                  {kRootFile, root}};
    return pack_archive(base, writer.editor, writer.weights, false);
  }();
  if (base.file != nullptr) base.file->release(base.archive_bytes);
  return model_like(base, archive);
}

void Trainer::save_adapter(const std::string& folder) const {
  const Pt2& archive = impl_->model.impl()->archive;
  if (std::ranges::count(archive.extra_files(), kRootFile) == 0)
    fail("the model has no adapters of taper's to save");
  const std::string root = archive.extra_file(kRootFile);
  const TrainingState& state = impl_->setup.state;
  const std::vector<int64_t> places = state.places_in(*impl_->model.impl());
  std::vector<NamedTensor> tensors;
  for (int64_t input = 0; input < std::ssize(places); ++input) {
    std::string_view name = archive.program().inputs[input].name;
    if (!name.ends_with(".lora_A.weight") && !name.ends_with(".lora_B.weight")) continue;
    if (name.starts_with(root)) name.remove_prefix(root.size());
    tensors.push_back({text("base_model.model.{}", name),
                       places[input] >= 0 ? impl_->result_of(places[input]) : archive.weight(input)});
  }
  make_folder(folder);
  write_safetensors(folder + "/adapter_model.safetensors", tensors);
  write_file(text("{}/{}", folder, kConfigFile), {{bytes_of(archive.extra_file(kConfigFile))}});
}

}  // namespace taper

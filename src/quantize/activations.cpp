// Rounding goes in front of a value's users, never behind its maker, so that writes in place stay right.
#include "quantize/activations.h"

#include <map>
#include <set>

#include "edit/nodes.h"
#include "fake/resolve.h"

namespace taper::quant {
namespace {

double recorded_elements(std::span<const RecordedSize> sizes) {
  double count = 1;
  for (const RecordedSize& size : sizes) count *= static_cast<double>(size.value < 0 ? 2 : size.value);
  return count;
}

double multiplications(const Layer& layer) {
  double count = 0;
  for (const Use& use : layer.uses) {
    const std::vector<const ExportedArg*> results = values_among(use.node->outputs);
    if (!results.empty()) count += recorded_elements(use.graph->values[results[0]->integer].sizes);
  }
  return count * static_cast<double>(layer.depth);
}

bool convolves_image(const ExportedGraph& graph, const Use& use) {
  if (use.graph != &graph || use.activations == nullptr || !contains(use.node->target, "conv")) return false;
  const ExportedValue& image = graph.values[use.activations->integer];
  return image.dtype == DType::kFloat32 && std::ssize(image.sizes) >= -use.channel_dim &&
         recorded_elements(image.sizes.last(-use.channel_dim - 1)) > 1;
}

// Tells when each value's memory may last have been written, as the nodes go by.
class WriteClock {
 public:
  WriteClock(const Catalog& catalog, const ExportedGraph& graph)
      : catalog_(catalog),
        graph_(graph),
        memories_(dims_up_to(graph.values.size())),
        writes_(graph.values.size()) {}

  int64_t version(int64_t value) const {
    return unknown_writes_ + (is_lost_ ? all_writes_ : writes_[memories_[value]]);
  }

  void pass(const ExportedNode& node) {
    if (is_higher_order(node)) {
      // A body may write its operands, and return views of them.
      is_lost_ = true;
      ++unknown_writes_;
      return;
    }
    const Resolution resolution = resolve(catalog_, graph_, node);
    if (resolution.out != nullptr) touch(node, *resolution.out, true);
    for (int at = 0; at < resolution.schema.args.count; ++at) {
      const Param& param = resolution.schema.args.items[at];
      const bool is_written = param.written || (at == 0 && resolution.in_place);
      // These return their argument, though their schemas do not say so.
      const bool is_passed_on =
          at == 0 && (contains(node.target, "dropout") || is_one_of(node, "type_as _unsafe_view "));
      if (resolution.given[at] != nullptr && (is_written || param.aliased || is_passed_on))
        touch(node, *resolution.given[at], is_written);
    }
  }

 private:
  void touch(const ExportedNode& node, const ExportedArg& arg, bool is_written) {
    for (const ExportedArg* operand : values_among({&arg, 1})) {
      const int64_t memory = memories_[operand->integer];
      writes_[memory] += is_written ? 1 : 0;
      all_writes_ += is_written ? 1 : 0;
      for (const ExportedArg* result : values_among(node.outputs)) memories_[result->integer] = memory;
    }
  }

  const Catalog& catalog_;
  const ExportedGraph& graph_;
  Dims memories_;
  Dims writes_;
  int64_t all_writes_ = 0;
  int64_t unknown_writes_ = 0;
  bool is_lost_ = false;
};

class ActivationPlan {
 public:
  ActivationPlan(const ExportedGraph& graph, std::span<const CalibratedLayer> layers)
      : graph_(graph), users_(graph.values.size()), leaders_(dims_up_to(graph.values.size())) {
    for (const ExportedNode& node : graph.nodes) {
      if (is_one_of(node, "sym_size _assert_tensor_metadata ")) continue;
      for (const ExportedArg* operand : values_among(node.inputs))
        users_[operand->integer].push_back({&node, operand});
    }
    for (const ExportedArg* output : values_among(graph.outputs))
      users_[output->integer].push_back({nullptr, output});
    std::map<int64_t, const Histogram*> seen;
    for (const auto [layer, inputs] : layers) {
      for (const Use& use : layer->uses) {
        rounded_.insert(use.activations);
        seen.insert({use.activations->integer, inputs});
      }
    }
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) reach_back_through(*node);
    std::map<int64_t, Histogram> merged;
    for (const auto& [value, histogram] : seen) {
      merged[leader(value)].add(*histogram);
      spare_floats(value);
    }
    for (const auto& [value, histogram] : merged) grids_[value] = histogram.best_grid();
  }

  // Null if the operand stays as it is.
  const Grid* grid_for(const ExportedArg* operand) {
    return rounded_.contains(operand) ? &grids_.at(leader(operand->integer)) : nullptr;
  }

 private:
  struct User {
    const ExportedNode* node;  // null for the graph's outputs
    const ExportedArg* operand;
  };

  int64_t leader(int64_t value) {
    while (leaders_[value] != value) value = leaders_[value] = leaders_[leaders_[value]];
    return value;
  }

  // Rounding commutes with these, so it can come before them.
  void reach_back_through(const ExportedNode& node) {
    if (!is_one_of(node, "cat concat concatenate max_pool1d max_pool2d max_pool2d_with_indices ")) return;
    const std::vector<const ExportedArg*> results = values_among(node.outputs);
    if (results.empty() || (results.size() > 1 && !users_[results[1]->integer].empty())) return;
    const std::vector<User>& users = users_[results[0]->integer];
    const auto is_rounded = [&](const User& user) { return rounded_.contains(user.operand); };
    if (std::ranges::none_of(users, is_rounded)) return;
    if (!std::ranges::all_of(users,
                             [&](const User& user) { return is_rounded(user) || bears_rounding(user); }))
      return;
    for (const ExportedArg* part : values_among(node.inputs.first(1))) {
      if (graph_.values[part->integer].dtype != DType::kFloat32) continue;
      rounded_.insert(part);
      leaders_[leader(part->integer)] = leader(results[0]->integer);
    }
  }

  bool bears_rounding(const User& user) const {
    if (user.node == nullptr) return false;
    const ExportedNode& node = *user.node;
    if (is_one_of(node, "mean adaptive_avg_pool1d adaptive_avg_pool2d _adaptive_avg_pool2d ")) return true;
    if (node.inputs.size() < 2 || !is_value(node.inputs.data()) || !is_value(&node.inputs[1])) return false;
    return is_one_of(node, "add mul ") || (is_one_of(node, "add_ ") && user.operand == &node.inputs[1]);
  }

  void spare_floats(int64_t value) {
    // The model's own input is there as floats anyway.
    if (value < std::ssize(values_among(graph_.inputs))) return;
    const auto can_do = [&](const User& user) {
      return rounded_.contains(user.operand) || bears_rounding(user);
    };
    if (!std::ranges::all_of(users_[value], can_do)) return;
    for (const User& user : users_[value]) rounded_.insert(user.operand);
  }

  const ExportedGraph& graph_;
  std::vector<std::vector<User>> users_;
  Dims leaders_;  // joins the values that have one grid
  std::set<const ExportedArg*> rounded_;
  std::map<int64_t, Grid> grids_;
};

Described on_grid(GraphEditor& editor, Described x, Grid grid) {
  const double scale = grid.scale;
  x = editor.add_node("mul.Tensor", {{"self", x}, {"other", 1 / scale}}, x);
  x = editor.add_node("round.default", {{"self", x}}, x);
  if (grid.zero != 0) x = editor.add_node("add.Tensor", {{"self", x}, {"other", grid.zero}}, x);
  x = editor.add_node("clamp.default", {{"self", x}, {"min", 0}, {"max", 255}}, x);
  for (const DType dtype : {DType::kUInt8, DType::kFloat32})
    x = editor.add_node("to.dtype", {{"self", x}, {"dtype", dtype}}, x.as(dtype));
  if (grid.zero != 0) x = editor.add_node("sub.Tensor", {{"self", x}, {"other", grid.zero}}, x);
  return editor.add_node("mul.Tensor", {{"self", x}, {"other", scale}}, x);
}

}  // namespace

std::vector<bool> calibratable_layers(const Program& program, std::span<const Layer> layers) {
  double lead = 0;  // of convolutions over products, in work
  for (const Layer& layer : layers) {
    if (layer.is_convolution()) lead += multiplications(layer);
    if (layer.role == Role::kProduct) lead -= multiplications(layer);
  }
  std::vector<bool> result;
  for (const Layer& layer : layers) {
    result.push_back(
        lead > 0 && layer.is_convolution() &&
        std::ranges::all_of(layer.uses, [&](const Use& use) { return convolves_image(program.graph, use); }));
  }
  return result;
}

void round_activations(GraphEditor& editor, const Model::Impl& model,
                       std::span<const CalibratedLayer> layers) {
  if (layers.empty()) return;
  const ExportedGraph& graph = model.archive.program().graph;
  ActivationPlan plan(graph, layers);
  WriteClock clock(model.catalog, graph);
  std::map<std::pair<int64_t, int64_t>, Described> made;  // by value and version
  for (size_t at = 0; at < graph.nodes.size(); clock.pass(graph.nodes[at++])) {
    for (const ExportedArg* operand : values_among(graph.nodes[at].inputs)) {
      const Grid* grid = plan.grid_for(operand);
      if (grid == nullptr) continue;
      const ExportedValue& value = graph.values[operand->integer];
      Described& rounded = made[{operand->integer, clock.version(operand->integer)}];
      editor.move_to(at, value.name);
      if (rounded.name.empty()) rounded = on_grid(editor, Described::like(value), *grid);
      editor.replace_operand(at, operand, rounded);
    }
  }
}

}  // namespace taper::quant

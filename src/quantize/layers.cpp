#include "quantize/layers.h"

#include <map>
#include <set>

#include "core/dtype.h"
#include "edit/nodes.h"
#include "formats/stored_tensor.h"

namespace taper::quant {
namespace {

// A weight that no layer multiplies, such as a table of positions, is narrowed only if it weighs on the file.
constexpr int64_t kLeastOtherElements = 4096;
constexpr int64_t kLeastOtherShare = 50;  // one in so many of all elements
constexpr int64_t kLeastOtherDepth = 32;

// A value that is a view or a copy of a weight.
struct Lineage {
  Layer* layer = nullptr;
  Dims dims;  // for each of its dimensions, the weight's or -1
};

using Lineages = std::vector<Lineage>;  // one for each of a graph's values

// A dimension survives a reshape if as many elements follow it as before.
Dims after_reshape(const Dims& dims, const ExportedValue& from, const ExportedValue& to) {
  Dims result(to.sizes.size(), -1);
  std::map<std::pair<double, int64_t>, int64_t> known;
  double inner = 1;
  for (size_t dim = dims.size(); dim-- > 0; inner *= static_cast<double>(from.sizes[dim].value))
    known.insert({{inner, from.sizes[dim].value}, dims[dim]});
  inner = 1;
  for (size_t dim = result.size(); dim-- > 0; inner *= static_cast<double>(to.sizes[dim].value)) {
    if (const auto found = known.find({inner, to.sizes[dim].value}); found != known.end())
      result[dim] = found->second;
  }
  return result;
}

// Nothing if the node computes.
std::optional<Dims> dims_after(const ExportedNode& node, Dims dims, const ExportedValue& from,
                               const ExportedValue& to) {
  const auto rank = std::ssize(dims);
  if (rank == 0) return std::nullopt;
  const auto wrapped = [&](int64_t dim) { return (dim % rank + rank) % rank; };
  if (is_one_of(node, "t numpy_T ")) {
    std::ranges::reverse(dims);
  } else if (is_one_of(node, "transpose mT ")) {
    std::swap(dims[wrapped(integer_argument(node, "dim0", -2))],
              dims[wrapped(integer_argument(node, "dim1", -1))]);
  } else if (is_one_of(node, "permute ")) {
    Dims order;
    for (const ExportedArg& item : node.inputs.back().items) order.push_back(wrapped(item.integer));
    dims = picked(dims, order);
  } else if (is_one_of(node, "select unbind ")) {
    dims.erase(dims.begin() + wrapped(integer_argument(node, "dim", 0)));
  } else if (is_one_of(node, "expand ") && to.sizes.size() >= dims.size()) {
    dims.insert(dims.begin(), to.sizes.size() - dims.size(), -1);
  } else if (is_one_of(node, "view _unsafe_view reshape flatten unflatten squeeze unsqueeze ")) {
    dims = after_reshape(dims, from, to);
  } else if (!is_one_of(node,
                        "alias detach detach_ clone contiguous lift_fresh_copy to _to_copy type_as slice "
                        "narrow chunk split split_with_sizes ")) {
    return std::nullopt;
  }
  return dims.size() == to.sizes.size() ? std::optional(dims) : std::nullopt;
}

// `summed` are the dimensions of a row, slowest first.
void set_role(Layer& layer, Role role, const Dims& summed) {
  if (role <= layer.role && role != Role::kOther) return;
  layer.role = role;
  layer.order = dims_up_to(layer.order.size());
  for (const int64_t dim : summed) std::erase(layer.order, dim);
  layer.row_dims = std::ssize(layer.order);
  layer.order.insert(layer.order.end(), summed.begin(), summed.end());
}

class UseFinder {
 public:
  UseFinder(const ExportedGraph& graph, Lineages lineages) : graph_(graph), lineages_(std::move(lineages)) {}

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the bodies
  void run() {
    for (const ExportedNode& node : graph_.nodes) {
      if (node.inputs.empty()) continue;
      follow_view(node);
      note_uses(node);
      for (const ExportedArg& arg : node.inputs) {
        if (arg.kind == ExportedArg::Kind::kGraph) UseFinder(*arg.graph, operands(node, *arg.graph)).run();
      }
    }
  }

 private:
  const Lineage* weight(const ExportedArg* arg) const {
    return is_value(arg) && lineages_[arg->integer].layer != nullptr ? &lineages_[arg->integer] : nullptr;
  }

  // A body's inputs end as its node's operands do.
  Lineages operands(const ExportedNode& node, const ExportedGraph& body) const {
    Lineages inner(body.values.size());
    std::vector<const ExportedArg*> given = values_among(node.inputs);
    std::vector<const ExportedArg*> taken = values_among(body.inputs);
    for (; !given.empty() && !taken.empty(); given.pop_back(), taken.pop_back()) {
      const Lineage& outer = lineages_[given.back()->integer];
      if (outer.dims.size() == body.values[taken.back()->integer].sizes.size())
        inner[taken.back()->integer] = outer;
    }
    return inner;
  }

  void follow_view(const ExportedNode& node) {
    const Lineage* from = weight(node.inputs.data());
    if (from == nullptr) return;
    for (const ExportedArg* output : values_among(node.outputs)) {
      if (const auto dims = dims_after(node, from->dims, graph_.values[node.inputs[0].integer],
                                       graph_.values[output->integer]))
        lineages_[output->integer] = {from->layer, *dims};
    }
  }

  // `summed` count from the end of the operand's dimensions.
  void note(const ExportedNode& node, const ExportedArg* operand, Role role, const Dims& summed,
            const ExportedArg* activations = nullptr, int64_t channel_dim = -1) {
    const Lineage* lineage = weight(operand);
    if (lineage == nullptr || lineage->dims.size() <= summed.size()) return;
    Layer& layer = *lineage->layer;
    Dims own;
    for (const int64_t dim : summed) own.push_back(lineage->dims.end()[dim]);
    if (std::ranges::count(own, -1) > 0) {
      own = dims_up_to(layer.order.size());
      own.erase(own.begin());
      return set_role(layer, Role::kStoredFilter, own);
    }
    if (role > layer.role) layer.groups = std::max<int64_t>(integer_argument(node, "groups", 1), 1);
    set_role(layer, role, own);
    layer.uses.push_back({&graph_, &node, is_value(activations) ? activations : nullptr, channel_dim});
  }

  void note_convolution(const ExportedNode& node) {
    const ExportedArg* filter = argument(node, "weight");
    if (weight(filter) == nullptr) return;
    const std::span<const RecordedSize> sizes = graph_.values[filter->integer].sizes;
    const auto rank = std::ssize(sizes);
    if (rank < 3) return;
    const bool is_transposed =
        node.target.starts_with("aten::conv_transpose") || integer_argument(node, "transposed", 0) != 0;
    Dims summed;
    for (int64_t dim = 2; dim < rank; ++dim) summed.push_back(dim - rank);
    summed.push_back(is_transposed ? -rank : 1 - rank);
    if (is_transposed || rank > 4) return note(node, filter, Role::kStoredFilter, summed);
    const bool is_depthwise = sizes[1].value == 1 && integer_argument(node, "groups", 1) > 1;
    note(node, filter, is_depthwise ? Role::kDepthwise : Role::kConvolution, summed, node.inputs.data(),
         1 - rank);
  }

  void note_product(const ExportedNode& node, size_t first) {
    if (node.inputs.size() < first + 2) return;
    note(node, &node.inputs[first + 1], Role::kProduct, {-2}, &node.inputs[first]);
    note(node, &node.inputs[first], Role::kProduct, {-1}, &node.inputs[first + 1], -2);
  }

  void note_uses(const ExportedNode& node) {
    if (is_one_of(node, "linear ")) {
      note(node, argument(node, "weight"), Role::kProduct, {-1}, node.inputs.data());
    } else if (is_one_of(node, "mm bmm matmul mv ")) {
      note_product(node, 0);
    } else if (is_one_of(node, "addmm baddbmm addmv ")) {
      note_product(node, 1);
    } else if (is_one_of(node,
                         "conv1d conv2d conv3d convolution _convolution conv_transpose1d conv_transpose2d "
                         "conv_transpose3d ")) {
      note_convolution(node);
    } else if (is_one_of(node, "embedding embedding_bag _embedding_bag _embedding_bag_forward_only ")) {
      note(node, node.inputs.data(), Role::kTable, {-1});
    } else if (is_one_of(node,
                         "lstm gru rnn_tanh rnn_relu lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell "
                         "_native_multi_head_attention _transformer_encoder_layer_fwd ")) {
      for (const ExportedArg& arg : node.inputs) {
        if (arg.name != "params" && !arg.name.starts_with("w_") && !contains(arg.name, "weight")) continue;
        for (const ExportedArg* item : values_among({&arg, 1})) note(node, item, Role::kProduct, {-1});
      }
    }
  }

  const ExportedGraph& graph_;
  Lineages lineages_;
};

bool can_be_narrowed(const StoredTensor& stored) {
  const std::span<const int64_t> sizes = stored.sizes.slice(0);
  if (sizes.size() < 2 || traits_of(stored.dtype).kind != DTypeTraits::Kind::kReal ||
      element_size(stored.dtype) < 2)
    return false;
  for (int64_t dim = 0; dim < std::ssize(sizes); ++dim) {
    if (sizes[dim] == 0 || (sizes[dim] > 1 && stored.strides[dim] == 0)) return false;
  }
  return true;
}

// The storages that the model writes, or addresses by itself.
std::set<int64_t> untouchable_storages(const Model::Impl& model) {
  std::set<int64_t> storages;
  for (const int64_t input : model.written) {
    if (model.is_weight(input)) storages.insert(model.archive.storage_id(input));
  }
  const ExportedGraph& graph = model.archive.program().graph;
  for (const ExportedNode& node : graph.nodes) {
    if (!is_one_of(node, "as_strided as_strided_copy ") || !is_value(node.inputs.data())) continue;
    const int64_t input = node.inputs[0].integer;
    for (int64_t at = 0; at < std::ssize(graph.inputs); ++at) {
      if (model.is_weight(at) && graph.inputs[at].integer == input)
        storages.insert(model.archive.storage_id(at));
    }
  }
  return storages;
}

std::vector<Layer> candidates(const Model::Impl& model) {
  const Program& program = model.archive.program();
  const std::set<int64_t> untouchable = untouchable_storages(model);
  std::vector<Layer> layers;
  std::map<std::string, size_t> places;
  for (int64_t input = 0; input < std::ssize(program.inputs); ++input) {
    if (!model.is_weight(input) || untouchable.contains(model.archive.storage_id(input))) continue;
    const StoredTensor& stored = model.archive.placement(input);
    if (!can_be_narrowed(stored)) continue;
    const auto [place, is_new] =
        places.insert({text("{} {} {} {} {}", model.archive.storage_id(input), stored.dtype, stored.offset,
                            stored.sizes.slice(0), stored.strides.slice(0)),
                       layers.size()});
    if (is_new) {
      layers.emplace_back().name = program.inputs[input].name;
      layers.back().order = dims_up_to(stored.sizes.size());
    }
    layers[place->second].inputs.push_back(input);
  }
  return layers;
}

void measure(Layer& layer, Extents shape) {
  if (layer.role == Role::kOther) {
    Dims summed;
    for (int64_t dim = std::ssize(shape) - 1, depth = 1; dim >= 0 && depth < kLeastOtherDepth;
         depth *= shape[dim--])
      summed.insert(summed.begin(), dim);
    set_role(layer, Role::kOther, summed);
  }
  const Dims sizes = picked(shape, layer.order);
  for (int64_t at = 0; at < std::ssize(sizes); ++at)
    (at < layer.row_dims ? layer.rows : layer.depth) *= sizes[at];
  layer.channels = sizes.back();
  layer.run = layer.is_convolution() ? layer.channels * sizes.end()[-2] : layer.depth;
  if (layer.rows % layer.groups != 0) layer.groups = 1;
}

}  // namespace

std::vector<Layer> find_layers(const Model::Impl& model) {
  const ExportedGraph& graph = model.archive.program().graph;
  std::vector<Layer> layers = candidates(model);
  Lineages lineages(graph.values.size());
  for (Layer& layer : layers) {
    for (const int64_t input : layer.inputs) lineages[graph.inputs[input].integer] = {&layer, layer.order};
  }
  UseFinder(graph, std::move(lineages)).run();
  int64_t elements = 0;
  for (Layer& layer : layers) {
    // Loading it checks the sizes that the file claims.
    measure(layer, model.archive.weight(layer.inputs[0]).shape());
    elements += layer.elements();
  }
  const int64_t least = std::max(kLeastOtherElements, elements / kLeastOtherShare);
  std::erase_if(layers,
                [&](const Layer& layer) { return layer.role == Role::kOther && layer.elements() < least; });
  return layers;
}

bool keeps_cache(const Program& program) {
  const ExportedGraph& graph = program.graph;
  std::set<int64_t> candidates;
  for (size_t at = 0; at < graph.inputs.size(); ++at) {
    const ExportedArg& input = graph.inputs[at];
    if (is_value(&input) && program.inputs[at].role != ExportedInput::Role::kParameter &&
        graph.values[input.integer].sizes.size() == 4)
      candidates.insert(input.integer);
  }
  return std::ranges::any_of(graph.nodes, [&](const ExportedNode& node) {
    const bool appends = is_one_of(node, "cat ") && (integer_argument(node, "dim", 0) + 4) % 4 == 2;
    if (!appends && !is_one_of(node, "index_copy index_copy_ index_put index_put_ ")) return false;
    return std::ranges::any_of(values_among(node.inputs.first(1)),
                               [&](const ExportedArg* arg) { return candidates.contains(arg->integer); });
  });
}

Tensor matrix_of(const Model::Impl& model, const Layer& layer) {
  return as_floats(permuted(model.archive.weight(layer.inputs[0]), layer.order));
}

}  // namespace taper::quant

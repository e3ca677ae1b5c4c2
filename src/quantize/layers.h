// Finds the weights that can be stored narrower, and how the model uses each.
#pragma once

#include <string>
#include <vector>

#include "api/model_impl.h"
#include "quantize/floats.h"

namespace taper::quant {

// A weight with several kinds of use counts as the last of them here.
enum class Role : uint8_t { kOther, kStoredFilter, kTable, kDepthwise, kConvolution, kProduct };

struct Use {
  const ExportedGraph* graph;
  const ExportedNode* node;
  const ExportedArg* activations;  // null where the operator keeps them to itself
  int64_t channel_dim;             // of the activations, counted from the end as -1, -2, ...
};

// A weight, seen as a matrix with a row for each output channel.
struct Layer {
  int64_t elements() const { return rows * depth; }
  bool is_convolution() const { return role == Role::kConvolution || role == Role::kDepthwise; }
  bool multiplies_matrices() const { return role >= Role::kConvolution; }

  std::string name;
  std::vector<int64_t> inputs;  // its places in Program::inputs: several if it is tied
  Role role = Role::kOther;
  Dims order;            // the dimensions that make the rows, and then those of a row, slowest first
  int64_t row_dims = 1;  // how many make the rows
  int64_t rows = 1;
  int64_t depth = 1;
  int64_t channels = 1;  // the input channels that a row sees, which repeat along it
  int64_t run = 1;       // the elements of a row that kernels read in one go
  int64_t groups = 1;
  std::vector<Use> uses;
};

std::vector<Layer> find_layers(const Model::Impl& model);

// Whether it adds to keys or values that earlier calls left, as a model that generates token by token does.
bool keeps_cache(const Program& program);

// Its weight as contiguous floats, with the dimensions in the layer's order.
Tensor matrix_of(const Model::Impl& model, const Layer& layer);

}  // namespace taper::quant

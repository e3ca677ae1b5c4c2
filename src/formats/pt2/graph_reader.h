// Turns a graph of PyTorch's export schema into an ExportedGraph.
#pragma once

#include "core/region.h"
#include "formats/json.h"
#include "formats/program.h"

namespace taper {

// Effect tokens only order side effects, as the order of the nodes does. So the first `tokens` inputs and
// outputs are left out, and a with_effects node becomes the call that it wraps, with unnamed positional
// inputs.
ExportedGraph read_graph(const Json& graph, size_t tokens, Region& region);

// The dtype of a TensorMeta. One that taper lacks, or a layout that is not strided, is an Error about `name`.
DType read_tensor_dtype(const Json& meta, std::string_view name);

}  // namespace taper

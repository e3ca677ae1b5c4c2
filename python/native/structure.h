// How a model's arguments and results nest, as Python tuples that taper/_native.pyi describes.
#pragma once

#include "arrays.h"
#include "taper/model.h"

namespace taper::python {

nb::object argument_tree(const Model& model);
nb::object result_tree(const Model& model);

// For each output, the port whose tensor can be handed back in its place, or -1. Only a model that returns a
// cache has any: each token would copy what does not change, such as the encoder's keys and values.
std::vector<int64_t> returned_ports(const Model& model);

nb::list describe_ports(const std::vector<Port>& ports);

}  // namespace taper::python

// How a model's arguments and results nest, as Python tuples that taper/_native.pyi describes.
#pragma once

#include "arrays.h"
#include "taper/model.h"

namespace taper::python {

nb::object argument_tree(const Model& model);
nb::object result_tree(const Model& model);
nb::list describe_ports(const std::vector<Port>& ports);

}  // namespace taper::python

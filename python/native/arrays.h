// Tensors to and from Python's arrays, which share their elements.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string>
#include <string_view>
#include <vector>

#include "taper/tensor.h"

namespace taper::python {

namespace nb = nanobind;

using Array = nb::ndarray<nb::ro>;

// Invalid if `object` offers neither DLPack nor a buffer, or is read-only and has to be `writable`.
Array import_array(nb::handle object, bool writable);

// The array must outlive it.
Tensor tensor_of(const Array& array);

// A NumPy array or PyTorch's tensor. For the floats that NumPy lacks, see taper/_narrow.py.
nb::object export_array(const Tensor& tensor, bool for_torch);
nb::dict by_name(const std::vector<NamedTensor>& tensors, bool for_torch);

// A DLPack object of the array's elements, as another dtype of their size.
nb::object retyped(nb::handle array, const std::string& dtype);

// Text from a model need not be UTF-8.
nb::str to_str(std::string_view text);
nb::list to_strs(const std::vector<std::string>& texts);

}  // namespace taper::python

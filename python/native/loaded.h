// A model, with what keeps its archive alive.
#pragma once

#include "arrays.h"
#include "taper/model.h"

namespace taper::python {

struct Loaded {
  nb::object archive;  // what the model reads, unless that is a file
  Model model;
};

inline std::string path_in(const nb::bytes& encoded) { return {encoded.c_str(), encoded.size()}; }

// Adds the class Trainer and the function add_lora.
void define_training(nb::module_& module);

}  // namespace taper::python

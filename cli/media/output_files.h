// Writes a call's outputs as -o says.
#pragma once

#include <span>
#include <string>

#include "taper/model.h"

namespace taper::cli {

// FILE.npy or FILE.png for the only output, NAME= before either for one of several, or else a safetensors
// file for all.
struct OutputFile {
  // An Error for what can be refused before the call.
  OutputFile(const Model& model, const std::string& argument);

  // The model's outputs, and then any other values.
  void write(std::span<const NamedTensor> tensors) const;

  std::string path;
  std::string name;  // empty for all
};

}  // namespace taper::cli

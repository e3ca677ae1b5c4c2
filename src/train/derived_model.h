// A loaded model's program, traced again where the gradient rules are in force.
#pragma once

#include <vector>

#include "api/model_impl.h"
#include "formats/blob.h"

namespace taper {

class DerivedModel : public Model::Impl {
 public:
  // An Error in a build without gradients.
  explicit DerivedModel(const Model& plain, bool shares_constants = false);

 protected:
  // Traces the program, and gives the value that each of Program::inputs starts as, if it is a tensor.
  std::vector<Value> trace_program(std::span<const int64_t> sizes) const;

 private:
  DerivedModel(const Model& plain, std::vector<const Entry*> both, bool shares_constants);

  std::vector<const Entry*> own_entries_;
};

// A model of an archive that is made in memory, with the options and within the memory limit of another.
Model model_like(const Model::Impl& other, const Blob& archive);

// For each of Program::inputs, the first one that is the same tensor: itself, unless it is tied.
std::vector<int64_t> first_of_ties(const Pt2& archive);

// What the file records about one of Program::inputs, or null if the export fixed it.
const ExportedValue* recorded_input(const Program& program, int64_t input);

// Whether it is a parameter that can have a gradient.
bool is_float_parameter(const Program& program, int64_t input);

}  // namespace taper

// What training changes: weights, and what the optimiser keeps for them.
#pragma once

#include <cstdint>
#include <vector>

#include "core/index.h"
#include "taper/trainer.h"

namespace taper {

// A parameter that is trained, or a buffer that the model writes. The fields are places in
// TrainingState::tensors, or -1.
struct LiveWeight {
  int64_t value = -1;
  int64_t master = -1;  // a half-precision parameter in float32, where small updates add up
  int64_t momentum = -1;
  int64_t second_moment = -1;
  bool trained = false;
  bool is_frozen_statistic = false;  // of batch norm, in a module that is not trained
  bool complex = false;  // its tensors hold the parts, which PyTorch's optimisers too treat as real numbers
};

class TrainingState {
 public:
  // Copies the weights from the model's file.
  TrainingState(const Model& model, const TrainerOptions& options);

  // For each of a model's Program::inputs, its place in `weights`, or -1. They are matched by name.
  std::vector<int64_t> places_in(const Model::Impl& model) const;

  // A checksum of the model's other weights, with those of `only_in` alone if there is one.
  uint32_t frozen_checksum(const Model::Impl& model, const Model::Impl* only_in = nullptr) const;

  // In the dtype and shape that the model has it in.
  Tensor value_of(const LiveWeight& weight) const {
    return in_model_form(weight, tensors[weight.value].tensor);
  }
  static Tensor in_model_form(const LiveWeight& weight, const Tensor& kept);
  const std::string& name_of(const LiveWeight& weight) const { return tensors[weight.value].name; }

  std::vector<LiveWeight> weights;
  std::vector<NamedTensor> tensors;  // contiguous; the optimiser's are named as "momentum/fc.weight"

 private:
  void add_weight(std::string_view name, const Tensor& given, bool trained, const TrainerOptions& options);
  int64_t add_zeros(std::string name, DType dtype, Extents shape);

  Index places_;  // by each name of a weight
};

Tensor zeros_of(DType dtype, Extents shape);

// Whether a shell pattern matches the name, or that of a module around it.
bool names_match(const std::string& pattern, std::string_view name);

// CRC-32 of the elements, continuing from `checksum`.
uint32_t add_to_checksum(uint32_t checksum, const Tensor& tensor);

}  // namespace taper

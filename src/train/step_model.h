// The graphs that a trainer runs. After the program's own inputs they take TrainingState::tensors, and then
// the StepNumbers.
#pragma once

#include "train/derived_model.h"
#include "train/losses.h"
#include "train/state.h"

namespace taper {

// Changes a step's graph between the reverse pass and the optimiser, as to average over several machines.
class GradientHook {
 public:
  virtual ~GradientHook() = default;

  // `gradients` are those of `loss`, which is a mean over `count` items, one for each of
  // TrainingState::weights. Buffers, and parameters that the loss does not depend on, have undefined ones.
  virtual void transform(std::span<Value> gradients, Value& loss, Value count) const = 0;
};

// What a trainer's graphs are traced from. It must outlive them.
struct TrainingSetup {
  TrainerOptions options;
  TrainingState state;
  NamedTensor target;  // of the batch that is running
  const GradientHook* hook = nullptr;
};

// The forward pass alone. Its outputs are the LossTerms as float64, and it changes no weight.
class LossModel : public DerivedModel {
 public:
  LossModel(const Model& model, const TrainingSetup& setup);
  void trace(std::span<const int64_t> sizes) const override;

 protected:
  struct Forward {
    LossTerms terms;
    std::vector<Value> inputs;    // one for each of TrainingState::tensors
    std::vector<Value> contents;  // the same after the program's writes
    std::vector<Value> sources;   // one for each of Program::inputs, undefined unless it is trained
  };
  Forward trace_forward(std::span<const int64_t> sizes) const;

  const TrainingSetup& setup_;
  std::vector<int64_t> places_;  // as from TrainingState::places_in
};

// Forward, backward and the update. Its outputs are the loss as float64, and whether that and the gradients
// were finite. If not, it has changed no weight.
class StepModel : public LossModel {
 public:
  using LossModel::LossModel;
  void trace(std::span<const int64_t> sizes) const override;
};

}  // namespace taper

// The graphs that a trainer runs. After the program's own inputs they take those of TrainingInputs.
#pragma once

#include "train/derived_model.h"
#include "train/losses.h"
#include "train/recompute.h"
#include "train/state.h"

namespace taper {

// Changes a step's graph between the reverse pass and the optimiser, as to average over several machines.
class GradientHook {
 public:
  virtual ~GradientHook() = default;

  // `gradients` are those of `loss`, which is a mean over `count` items, one for each of
  // TrainingState::weights. Buffers, and parameters that the loss does not depend on, have undefined ones.
  virtual void transform(std::span<Value> gradients, Value& loss, Value& count) const = 0;
};

// What a trainer's graphs are traced from. It must outlive them.
struct TrainingSetup {
  TrainerOptions options;
  TrainingState state;
  NamedTensor target;  // of the batch that is running
  const GradientHook* hook = nullptr;
  int64_t allowance = INT64_MAX;  // for the activations that the backward pass reads

  // Its graphs then share the model's constants, and save no memory, which takes a plan for each order of
  // size.
  bool is_compiled = false;

  // What tracing has found.
  mutable KeptBytes kept{};
  mutable std::vector<bool> has_gradient{};  // for each of TrainingState::weights
  mutable std::string random_node{};         // the first, as "aten::dropout (node dropout, model.py:7)"
};

// Where they begin among a graph's inputs.
struct TrainingInputs {
  TrainingInputs(const Model::Impl& model, const TrainingState& state);

  int64_t tensors;    // TrainingState::tensors
  int64_t gradients;  // one for each of TrainingState::weights, in its compute type
  int64_t numbers;    // the StepNumbers; before a backward pass, the first is the count of those so far
  int64_t end;
};

// The program on the trainer's weights. It changes only those that the program itself writes.
class LiveModel : public DerivedModel {
 public:
  LiveModel(const Model& model, const TrainingSetup& setup);
  void trace(std::span<const int64_t> sizes) const override;

  const TrainingInputs places;

 protected:
  // Gives a value for each of Program::inputs, which is undefined unless it is trained.
  std::vector<Value> trace_live(std::span<const int64_t> sizes) const;

  // One for each of TrainingState::tensors.
  std::vector<Value> state_inputs() const;

  const TrainingSetup& setup_;
  std::vector<int64_t> weight_places_;  // as from TrainingState::places_in
};

// The forward pass and the loss. Its outputs are the LossTerms, and it changes no weight.
class LossModel : public LiveModel {
 public:
  using LiveModel::LiveModel;
  void trace(std::span<const int64_t> sizes) const override;

 protected:
  struct Forward {
    LossTerms terms;
    std::vector<Value> inputs;    // one for each of TrainingState::tensors
    std::vector<Value> contents;  // the same after the program's writes
    std::vector<Value> sources;   // as from trace_live
    std::vector<Node*> again;     // as from split_wide_losses
  };
  Forward trace_forward(std::span<const int64_t> sizes, bool differentiates) const;

  virtual Value trace_target(const TensorType& type) const;
};

// Its outputs are whether the loss and the gradients were finite, and unless it is only the update, the loss
// and its count. If they were not, it has changed nothing.
class StepModel : public LossModel {
 public:
  enum Part : uint8_t { kWhole, kBackward, kUpdate };

  StepModel(const Model& model, const TrainingSetup& setup, Part part = kWhole);
  std::span<const int64_t> first_sizes() const override;
  void trace(std::span<const int64_t> sizes) const override;

 protected:
  virtual Value trace_numbers(Value proceed) const;

 private:
  std::vector<Value> trace_gradients(Value loss, const Forward& forward) const;
  Value trace_update(std::span<Value> gradients, Value proceed, Values inputs,
                     std::span<Value> contents) const;
  Value trace_accumulation(std::span<Value> gradients, Value proceed, Value count) const;
  Value kept_gradient(size_t weight) const;
  void save_memory(std::span<Node* const> forward, std::span<Node* const> again) const;

  Part part_;
};

}  // namespace taper

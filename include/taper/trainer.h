// Gradients and training. A program that uses nothing of this file links none of their code.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "taper/error.h"
#include "taper/session.h"

namespace taper {

// The gradients of the sum of each output times its cotangent, by the name of each floating-point input and
// parameter. Cotangents are named as the outputs are, and a missing one counts as zero.
std::vector<NamedTensor> gradients(const Model& model, std::span<const NamedTensor> inputs,
                                   std::span<const NamedTensor> cotangents,
                                   const SessionOptions& options = {});

// Each is a mean over the batch.
enum class Loss : uint8_t {
  kCrossEntropy,        // the target holds class numbers, and -100 where there is none
  kBinaryCrossEntropy,  // the target holds numbers from 0 to 1
  kMeanSquaredError,
  kModelOutput,  // the output is the loss, and there is no target
};

enum class Optimizer : uint8_t { kAdamW, kSgd };

struct TrainerOptions {
  Loss loss = Loss::kCrossEntropy;
  int64_t output = 0;          // which of the model's outputs the loss reads
  int64_t class_dim = -1;      // of that output, for cross-entropy
  bool probabilities = false;  // for both cross-entropies: it holds probabilities, not logits

  Optimizer optimizer = Optimizer::kAdamW;
  double learning_rate = 1e-3;
  double momentum = 0.9;  // SGD's, or AdamW's first beta
  double weight_decay = 0;
  double max_gradient_norm = 0;     // 0: no clipping
  std::vector<std::string> freeze;  // shell patterns for the names of parameters, or of their modules

  // For a model exported in training mode: the same module exported after eval(). evaluate() runs this one,
  // and save_model() writes it.
  std::optional<Model> eval_model;

  SessionOptions session;
};

struct Batch {
  std::vector<Tensor> inputs;  // in the order of Model::inputs()
  Tensor target;
};

struct BatchOptions {
  int64_t size = 0;  // 0: the size that the export fixed, or else 32 as far as the model allows
  bool shuffle = true;
  uint64_t seed = 0;
};

// Deals examples out in batches, epoch after epoch.
class Batches {
 public:
  // `data` has a tensor for each input, by its name, and may have one more, which is the target. Their first
  // dimensions count the examples. A zero-dimensional one goes into every batch.
  Batches(const Model& model, std::span<const NamedTensor> data, const BatchOptions& options = {});
  Batches(Batches&& other) noexcept;
  Batches& operator=(Batches&& other) noexcept;
  ~Batches();

  int64_t per_epoch() const;

  // The batch depends only on the step, the data and the options.
  Batch at(int64_t step);

  // For taper's own use.
  struct Impl;
  Impl& impl() const { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

struct Evaluation {
  double loss = 0;
  std::optional<double> accuracy;  // for both cross-entropies
};

// The loss or a gradient is infinite or NaN.
class NotFinite : public Error {
 public:
  using Error::Error;
};

// Trains its own copy of the parameters that have requires_grad and are not frozen, and of the buffers that
// the model writes. One thread uses it at a time.
class Trainer {
 public:
  // Every gradient that this build lacks is named in one Error.
  explicit Trainer(const Model& model, const TrainerOptions& options = {});
  Trainer(Trainer&& other) noexcept;
  Trainer& operator=(Trainer&& other) noexcept;
  ~Trainer();

  // Updates the weights once, and returns the loss before that. A step that throws has changed nothing.
  double step(const Batch& batch);
  int64_t steps() const;

  void set_learning_rate(double learning_rate);

  // Over one epoch. It changes nothing.
  Evaluation evaluate(Batches& batches);

  // These share their elements with the trainer.
  std::vector<NamedTensor> weights() const;

  // Both write their file whole or not at all.
  void save_model(const std::string& path) const;
  void save_checkpoint(const std::string& path) const;

  // Restores the weights, the optimiser's state, the learning rate and the count of steps. The other options
  // must be the checkpoint's.
  void load_checkpoint(const std::string& path);

  // For taper's own use.
  struct Impl;
  explicit Trainer(std::unique_ptr<Impl> impl);
  Impl& impl() const { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace taper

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
  kCrossEntropy,        // the target holds class numbers, and -100 for none; or each class's chance
  kBinaryCrossEntropy,  // the target holds numbers from 0 to 1
  kMeanSquaredError,
  kModelOutput,  // the output is the loss, and there is no target
};

enum class Optimizer : uint8_t { kAdamW, kSgd };

// How the learning rate falls to 0 after the warm-up.
enum class Decay : uint8_t { kNone, kLinear, kCosine };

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

  // These three are for cross-entropy. A target of floats in the output's shape counts as soft anyway.
  bool soft_labels = false;
  std::vector<double> class_weights{};
  double label_smoothing = 0;

  int64_t warmup_steps = 0;  // over which the learning rate rises from 0
  Decay decay = Decay::kNone;
  int64_t total_steps = 0;  // at which the decay ends

  int64_t accumulate = 1;  // the batches of one update

  std::vector<std::string> train_only{};  // patterns as for `freeze`; all else is frozen
  bool hold_statistics = false;           // batch norm in a frozen module works as after eval()

  // See Trainer::record.
  int64_t patience = 0;  // 0: it never says to stop
  bool keep_best = false;
};

struct LoraOptions {
  int64_t rank = 8;
  double alpha = 0;  // the adapters' results count alpha / rank times; 0 stands for the rank
  std::vector<std::string>
      layers{};  // patterns for their paths or their last names; by default all but the last
  uint64_t seed = 0;
};

// The same model with its weights frozen, and two small matrices to train beside each of those linear layers.
Model add_lora(const Model& model, const LoraOptions& options = {});

struct Batch {
  std::vector<Tensor> inputs;  // in the order of Model::inputs()
  Tensor target;
};

struct BatchOptions {
  int64_t size = 0;  // 0: the size that the export fixed, or else 32 as far as the model allows
  bool shuffle = true;
  uint64_t seed = 0;

  // What fills up the shorter examples of a batch: a zero-dimensional tensor by the data's name. By default
  // it is -100 for the target and for `labels`, and otherwise 0.
  std::vector<NamedTensor> padding{};
};

// Deals examples out in batches, epoch after epoch.
class Batches {
 public:
  // `data` has a tensor for each input, by its name, and may have one more, which is the target. Their first
  // dimensions count the examples. A zero-dimensional one goes into every batch. Examples that differ in
  // length are joined end to end, and NAME.lengths says how long each is.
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
  double count = 0;                // what both are means over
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

  // Updates the weights once for every TrainerOptions::accumulate calls, and returns the batch's loss. A step
  // that throws has changed nothing.
  double step(const Batch& batch);
  int64_t steps() const;  // the updates so far

  // A step in two halves. The first averages the batch's gradients into gradients(), and returns its loss.
  // The second applies them, and sets them to zero.
  double backward(const Batch& batch);
  void update();

  // Before the warm-up and the decay; and the next update's, after them.
  double learning_rate() const;
  void set_learning_rate(double learning_rate);
  double scheduled_learning_rate() const;

  // Over one epoch, or one batch. It changes nothing.
  Evaluation evaluate(Batches& batches);
  Evaluation evaluate(const Batch& batch);

  // Notes a validation loss. Returns false once TrainerOptions::patience of them in a row were no new lowest.
  // With keep_best, the weights of the lowest are what is saved and what a session gets.
  bool record(double validation_loss);

  // These share their elements with the trainer, and may be written. The first has the buffers too.
  std::vector<NamedTensor> weights() const;
  std::vector<NamedTensor> gradients();

  // What may spoil the result, each with its remedy.
  std::vector<std::string> warnings() const;

  // A copy of what save_model() would write, ready to run.
  Session session(const SessionOptions& options = {}) const;

  // For a model from add_lora(): adapter_model.safetensors and adapter_config.json, as PEFT loads them.
  void save_adapter(const std::string& folder) const;

  // These write their file whole or not at all.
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

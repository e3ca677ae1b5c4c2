#include "core/fail.h"
#include "tailor/closure.h"
#include "train/step_model.h"

namespace taper::tailor {
namespace {

// Between them, these take every branch of the losses and the optimisers.
std::vector<TrainerOptions> training_variants(const Model& model) {
  std::vector<TrainerOptions> variants;
  for (int64_t output = 0; output < std::ssize(model.outputs()); ++output) {
    for (const Loss loss :
         {Loss::kCrossEntropy, Loss::kBinaryCrossEntropy, Loss::kMeanSquaredError, Loss::kModelOutput}) {
      const bool is_entropy = loss == Loss::kCrossEntropy || loss == Loss::kBinaryCrossEntropy;
      for (const bool other : {false, true}) {
        TrainerOptions& options = variants.emplace_back();
        options.output = output;
        options.loss = loss;
        options.probabilities = is_entropy && other;
        options.optimizer = other ? Optimizer::kSgd : Optimizer::kAdamW;
        options.weight_decay = options.max_gradient_norm = is_entropy ? 1 : 0;
      }
    }
    for (const bool is_soft : {false, true}) {
      TrainerOptions& options = variants.emplace_back();
      options.output = output;
      options.soft_labels = is_soft;
      options.label_smoothing = 0.5;
      if (const std::vector<Dimension>& shape = model.outputs()[output].shape;
          !shape.empty() && shape.back().fixed())
        options.class_weights.assign(shape.back().min, 1);
    }
    // The classes may lie along another dimension than the last.
    if (model.outputs()[output].shape.size() > 2) {
      TrainerOptions& options = variants.emplace_back();
      options.output = output;
      options.class_dim = 1;
    }
  }
  return variants;
}

}  // namespace

Selection select_for_training(const Model& model, const std::string& label, const CodeGraph& code) {
  Selection selection;
  TrainingSetup setup{{}, {model, {}}, {"the target", {}}};
  std::string refusal = "the model has no output to train on";
  for (const TrainerOptions& options : training_variants(model)) {
    setup.options = options;
    StepModel step(model, setup);
    try {
      step.prepare();
    } catch (const Error& error) {
      // Not every loss fits every output.
      refusal = error.what();
      if (refusal.find("lacks") != std::string::npos) throw;
      continue;
    }
    selection.merge(select_for_model(step, label, code));
    for (const StepModel::Part part : {StepModel::kBackward, StepModel::kUpdate}) {
      if (options.loss == Loss::kCrossEntropy || options.loss == Loss::kModelOutput) {
        StepModel half(model, setup, part);
        half.prepare();
        selection.merge(select_for_model(half, label, code));
      }
    }
    if (options.optimizer == Optimizer::kAdamW || options.probabilities)
      selection.merge(select_for_model(LossModel(model, setup), label, code));
  }
  if (selection.chains.empty()) fail("{}", refusal);
  return selection;
}

}  // namespace taper::tailor

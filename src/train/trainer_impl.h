// What a Trainer is made of, for the tools.
#pragma once

#include <array>
#include <cmath>
#include <memory>
#include <string>

#include "api/session_impl.h"
#include "formats/blob.h"
#include "formats/pt2_writer.h"
#include "train/optimizer.h"
#include "train/step_model.h"

namespace taper {

// What a checkpoint holds beside tensors, in this order.
struct TrainingProgress {
  double batches = 0;             // since the last update
  double count = 0;               // what their gradients are a mean over
  double loss = 0;                // and the same mean of their losses
  double lowest_loss = INFINITY;  // of the validations
  double since_lowest = 0;
};

// Of the LossTerms.
struct LossSums {
  Evaluation mean() const {
    const auto [total, count, answers, correct] = terms;
    return {total / count, classifies ? std::optional(correct / answers) : std::nullopt, count};
  }

  std::array<double, 4> terms{};
  bool classifies = false;
  uint64_t draws = 0;
};

struct Trainer::Impl {
  // The hook must outlive it.
  Impl(const Model& trained, const TrainerOptions& options, const GradientHook* hook = nullptr);

  const Model& eval_model() const { return setup.options.eval_model ? *setup.options.eval_model : model; }

  // Runs a part of a step, and returns its outputs.
  std::vector<Tensor> run(StepModel::Part part, const Batch& batch);

  // Adds the batch's terms.
  void evaluate(const Batch& batch, LossSums& sums);

  // One for each of TrainingState::weights, or undefined for a buffer. They are made when first needed.
  std::vector<Tensor>& gradients();
  void clear_gradients();

  // The weight as it is to be saved.
  Tensor result_of(size_t weight) const;
  std::vector<NewWeight> new_weights() const;  // of eval_model()
  Model result() const;

  bool is_out_of_patience() const {
    return setup.options.patience > 0 && progress.since_lowest >= static_cast<double>(setup.options.patience);
  }

  Model model;
  TrainingSetup setup;
  std::shared_ptr<ThreadPool> pool;
  Workspace workspace;
  int64_t steps = 0;
  TrainingProgress progress;
  std::vector<Tensor> best;  // one for each of TrainingState::weights, or none

  std::string labels;  // unless it is empty, the saved model has it as labels.txt

  // See settings_of(). A caller adds the lines that the trainer does not know.
  std::string settings;
  std::string later_settings;

 private:
  static constexpr size_t kEvaluation = 3;

  // For a StepModel::Part, or kEvaluation.
  Session::Impl& session(size_t kind);
  std::vector<Tensor> run_once(size_t kind, const Batch& batch);
  void follow_target(const Tensor& target);

  std::array<std::unique_ptr<Session::Impl>, kEvaluation + 1> sessions_;
  std::vector<Tensor> gradients_;
  StepNumbers numbers_{};
};

}  // namespace taper

// What a Trainer is made of, for the tools.
#pragma once

#include <memory>
#include <string>

#include "api/session_impl.h"
#include "train/optimizer.h"
#include "train/step_model.h"

namespace taper {

struct Trainer::Impl {
  // The hook must outlive it.
  Impl(const Model& trained, const TrainerOptions& options, const GradientHook* hook = nullptr);

  const Model& eval_model() const { return setup.options.eval_model ? *setup.options.eval_model : model; }

  // Runs `batch` through one of the two sessions.
  std::vector<Tensor> run(Session::Impl& session, const Batch& batch);

  // The session of the LossModel, made when first needed.
  Session::Impl& evaluation();

  Model model;
  TrainingSetup setup;
  Session::Impl training;
  int64_t steps = 0;
  StepNumbers numbers{};

  // Lines such as "batch size 32", which a checkpoint must share with the run that resumes it. A caller adds
  // those that the trainer does not know.
  std::string settings;

 private:
  std::unique_ptr<Session::Impl> evaluation_;
};

}  // namespace taper

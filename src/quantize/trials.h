// Runs a model on the calibration inputs: the original to learn from it, and candidates to judge them.
#pragma once

#include "quantize/layers.h"
#include "quantize/quantize.h"
#include "quantize/statistics.h"
#include "taper/session.h"

namespace taper::quant {

struct Observation {
  ChannelSums channels;
  Histogram histogram;  // of a convolution's input
};

class Trials {
 public:
  // Without calibration inputs it takes the archive's sample inputs, if they run.
  Trials(const Model& model, std::span<const Layer> layers, const Request& request, SessionOptions options);

  bool can_run() const { return !samples_.empty(); }
  size_t count() const { return samples_.size(); }

  // Whether the observations come from calibration inputs, or from text that stands in for them.
  bool saw_typical_inputs() const { return saw_typical_inputs_; }

  // One for each layer.
  const std::vector<Observation>& observations() const { return observations_; }

  // The RMS error of an output over its RMS, for the output where that is largest.
  double error_of(const Model& candidate) const;

 private:
  void observe(const Model& model, std::span<const Layer> layers, const Request& request);
  void observe_made_up_text(const Model& model, std::span<const Layer> layers, Request request);

  SessionOptions options_;
  bool saw_typical_inputs_ = false;
  std::vector<Sample> samples_;
  std::vector<Observation> observations_;
  std::vector<std::vector<Tensor>> wanted_;  // the original's outputs for each sample
};

}  // namespace taper::quant

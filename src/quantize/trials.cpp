#include "quantize/trials.h"

#include <cmath>

#include "api/probes.h"
#include "core/dtype.h"
#include "core/fail.h"
#include "core/view.h"
#include "quantize/made_up_text.h"

namespace taper::quant {
namespace {

bool holds(const Tensor& tensor, bool (*test)(float)) {
  if (!tensor.defined() || !is_float(tensor.dtype())) return false;
  const Tensor floats = as_floats(tensor);
  return std::ranges::any_of(floats.values<float>(), test);
}

bool holds_nan(const Tensor& tensor) {
  return holds(tensor, [](float x) { return std::isnan(x); });
}

// A mask may hold infinities, so they are refused only where they do harm.
void refuse_infinities(const Sample& sample) {
  for (const auto& [name, tensor] : sample.inputs) {
    if (holds(tensor, [](float x) { return std::isinf(x); })) fail("input '{}' holds an infinity", name);
  }
}

// Each call starts afresh, on inputs that the model may write.
std::vector<Tensor> call(Session& session, const Sample& sample) {
  std::vector<NamedTensor> inputs;
  for (const auto& [name, tensor] : sample.inputs) {
    inputs.push_back({name, Tensor::empty(tensor.dtype(), tensor.shape())});
    copy_elements(view_of(tensor), view_of(inputs.back().tensor));
  }
  session.reset();
  return session.run_named(inputs);
}

Sample archived_sample(const Model& model) {
  Sample sample{"the sample inputs", {}};
  if (model.inputs().empty()) return sample;
  for (Tensor& tensor : model.sample_inputs())
    sample.inputs.push_back({model.inputs().at(sample.inputs.size()).name, std::move(tensor)});
  return sample;
}

struct Difference {
  void add(const Tensor& got, const Tensor& wanted) {
    if (!std::ranges::equal(got.shape(), wanted.shape())) {
      // A size that depends on data has changed, so all of it counts as wrong.
      add(wanted, wanted, 0);
    } else {
      add(got, wanted, 1);
    }
  }

  void add(const Tensor& got, const Tensor& wanted, double trust) {
    const Tensor ours = as_floats(got);
    const Tensor theirs = as_floats(wanted);
    const float* next = ours.values<float>().data();
    for (const double value : theirs.values<float>()) {
      const double other = *next++ * trust;
      if (!std::isfinite(value)) continue;
      signal += value * value;
      noise += std::isfinite(other) ? (other - value) * (other - value) : INFINITY;
    }
  }

  double relative() const { return noise == 0 ? 0 : std::sqrt(noise / signal); }

  double signal = 0;
  double noise = 0;
};

}  // namespace

Trials::Trials(const Model& model, std::span<const Layer> layers, const Request& request,
               SessionOptions options)
    : options_(std::move(options)), samples_(request.calibration), observations_(layers.size()) {
  if (can_run()) {
    saw_typical_inputs_ = true;
    observe(model, layers, request);
    return;
  }
  try {
    samples_.push_back(archived_sample(model));
    observe(model, layers, request);
  } catch (const Error& error) {
    if (request.max_error)
      fail("--max-error needs inputs to run: give them with --calibrate\n  {}", error.what());
    samples_.clear();
    observations_.assign(layers.size(), {});
  }
  if (can_run() && (request.width == Width::kInt4 || request.width == Width::kInt8) &&
      keeps_cache(model.impl()->archive.program()))
    observe_made_up_text(model, layers, request);
}

void Trials::observe_made_up_text(const Model& model, std::span<const Layer> layers, Request request) {
  const std::optional<Sample> text = with_made_up_text(model, layers, samples_[0]);
  if (!text) return;
  request.calibration = {*text};
  try {
    observations_ = Trials(model, layers, request, options_).observations_;
    saw_typical_inputs_ = true;
  } catch (const Error&) {
    // The other inputs do not go with it, so the sample inputs have to do.
  }
}

void Trials::observe(const Model& model, std::span<const Layer> layers, const Request& request) {
  std::vector<const ExportedArg*> operands;
  for (const Layer& layer : layers) {
    for (const Use& use : layer.uses) operands.push_back(use.activations);
  }
  Session session(with_probes(model, operands), options_);
  for (const Sample& sample : samples_) try {
      request.progress("calibrating", wanted_.size(), samples_.size());
      for (const auto& [name, tensor] : sample.inputs) {
        if (holds_nan(tensor)) fail("input '{}' holds a NaN", name);
      }
      const std::vector<Tensor> results = call(session, sample);
      auto probe = results.begin();
      for (size_t at = 0; at < layers.size(); ++at) {
        for (const Use& use : layers[at].uses) {
          if (!probe++->defined()) continue;
          const Tensor floats = as_floats(probe[-1]);

          if (!observations_[at].channels.add(floats, use.channel_dim, layers[at])) refuse_infinities(sample);
          if (layers[at].is_convolution()) observations_[at].histogram.add(floats.values<float>());
        }
      }
      if (std::ranges::any_of(wanted_.emplace_back(probe, results.end()), holds_nan))
        refuse_infinities(sample);
    } catch (const Error& error) {
      fail("cannot calibrate on {}: {}", sample.label, error.what());
    }
}

double Trials::error_of(const Model& candidate) const {
  const std::vector<Port>& ports = candidate.outputs();
  const auto is_real = [](const Port& port) { return !port.is_none && is_float(port.dtype); };
  const bool has_floats = std::ranges::any_of(ports, is_real);
  std::vector<Difference> differences(ports.size());
  Session session(candidate, options_);
  for (size_t sample = 0; sample < samples_.size(); ++sample) {
    const std::vector<Tensor> got = call(session, samples_[sample]);
    for (size_t at = 0; at < ports.size(); ++at) {
      // Indices are no quantities, so they count only where there is nothing else.
      if (got[at].defined() && is_real(ports[at]) == has_floats)
        differences[at].add(got[at], wanted_[sample][at]);
    }
  }
  double worst = 0;
  for (const Difference& difference : differences) worst = std::max(worst, difference.relative());
  return worst;
}

}  // namespace taper::quant

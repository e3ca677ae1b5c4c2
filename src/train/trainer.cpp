#include <cmath>

#include "core/element.h"
#include "core/fail.h"
#include "core/view.h"
#include "train/settings.h"
#include "train/trainer_impl.h"
#include "train/traps.h"

namespace taper {
namespace {

double number_in(const Tensor& tensor) { return read_element(tensor, 0).real; }

// `results` are a StepModel's.
void require_finite(const std::vector<Tensor>& results, int64_t step) {
  if (results[0].values<bool>()[0]) return;
  const double loss = results.size() > 1 ? number_in(results[1]) : 0;
  throw NotFinite(std::isfinite(loss) ? text("a gradient is not finite at step {}", step)
                                      : text("the loss is {} at step {}", loss, step));
}

}  // namespace

Trainer::Trainer(const Model& model, const TrainerOptions& options) {
  const BudgetScope scope(model.impl()->budget);
  impl_ = std::make_unique<Impl>(model, options);
}

Trainer::Trainer(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Trainer::Trainer(Trainer&& other) noexcept = default;
Trainer& Trainer::operator=(Trainer&& other) noexcept = default;
Trainer::~Trainer() = default;

double Trainer::step(const Batch& batch) {
  const auto batches = static_cast<double>(impl_->setup.options.accumulate);
  if (batches > 1 || impl_->progress.batches > 0) {
    const double loss = backward(batch);
    if (impl_->progress.batches >= batches) update();
    return loss;
  }
  const std::vector<Tensor> results = impl_->run(StepModel::kWhole, batch);
  require_finite(results, impl_->steps + 1);
  ++impl_->steps;
  return number_in(results[1]);
}

double Trainer::backward(const Batch& batch) {
  const std::vector<Tensor> results = impl_->run(StepModel::kBackward, batch);
  require_finite(results, impl_->steps + 1);
  const double loss = number_in(results[1]);
  const double count = number_in(results[2]);
  TrainingProgress& progress = impl_->progress;
  ++progress.batches;
  progress.count += count;
  if (count > 0) progress.loss += (loss - progress.loss) * (count / progress.count);
  return loss;
}

void Trainer::update() {
  require_finite(impl_->run(StepModel::kUpdate, {}), impl_->steps + 1);
  ++impl_->steps;
  impl_->clear_gradients();
}

int64_t Trainer::steps() const { return impl_->steps; }

double Trainer::learning_rate() const { return impl_->setup.options.learning_rate; }

void Trainer::set_learning_rate(double learning_rate) {
  TrainerOptions changed;
  changed.learning_rate = learning_rate;
  impl_->setup.options.learning_rate = checked_options(changed).learning_rate;
}

double Trainer::scheduled_learning_rate() const {
  return learning_rate_at(impl_->setup.options, impl_->steps + 1);
}

Evaluation Trainer::evaluate(Batches& batches) {
  LossSums sums;
  for (int64_t at = 0; at < batches.per_epoch(); ++at) impl_->evaluate(batches.at(at), sums);
  return sums.mean();
}

Evaluation Trainer::evaluate(const Batch& batch) {
  LossSums sums;
  impl_->evaluate(batch, sums);
  return sums.mean();
}

bool Trainer::record(double validation_loss) {
  TrainingProgress& progress = impl_->progress;
  if (!(validation_loss < progress.lowest_loss)) {
    ++progress.since_lowest;
    return !impl_->is_out_of_patience();
  }
  const TrainingState& state = impl_->setup.state;
  const BudgetScope scope(impl_->model.impl()->budget);
  for (size_t at = 0; impl_->setup.options.keep_best && at < state.weights.size(); ++at) {
    const Tensor& value = state.tensors[state.weights[at].value].tensor;
    if (impl_->best.size() == at) impl_->best.push_back(Tensor::empty(value.dtype(), value.shape()));
    copy_elements(view_of(value), view_of(impl_->best[at]));
  }
  progress.lowest_loss = validation_loss;
  progress.since_lowest = 0;
  return true;
}

std::vector<NamedTensor> Trainer::weights() const {
  const TrainingState& state = impl_->setup.state;
  std::vector<NamedTensor> named;
  for (const LiveWeight& weight : state.weights)
    named.push_back({state.name_of(weight), state.value_of(weight)});
  return named;
}

std::vector<NamedTensor> Trainer::gradients() {
  const TrainingState& state = impl_->setup.state;
  std::vector<NamedTensor> named;
  for (size_t at = 0; at < state.weights.size(); ++at) {
    const LiveWeight& weight = state.weights[at];
    if (weight.trained)
      named.push_back({state.name_of(weight), TrainingState::in_model_form(weight, impl_->gradients()[at])});
  }
  return named;
}

std::vector<std::string> Trainer::warnings() const { return warnings_of(impl_->setup); }

}  // namespace taper

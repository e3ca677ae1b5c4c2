#include <cmath>

#include "core/fail.h"
#include "formats/pt2/subclasses.h"
#include "formats/pt2_writer.h"
#include "train/trainer_impl.h"

namespace taper {
namespace {

void require_not_negative(const char* name, double value) {
  if (!std::isfinite(value) || value < 0) fail("the {} must be a number from 0 up, not {}", name, value);
}

const TrainerOptions& checked_options(const TrainerOptions& options) {
  require_not_negative("learning rate", options.learning_rate);
  require_not_negative("momentum", options.momentum);
  require_not_negative("weight decay", options.weight_decay);
  require_not_negative("limit on the gradient's norm", options.max_gradient_norm);
  if (options.momentum >= 1) fail("the momentum must be below 1, not {}", options.momentum);
  return options;
}

template <class Derived>
std::shared_ptr<const Model::Impl> prepared_for(const Model& model, const TrainingSetup& setup) {
  const auto derived = std::make_shared<Derived>(model, setup);
  derived->prepare();
  return derived;
}

void require_same_module(const TrainingState& state, const Model::Impl& model, const Model::Impl& other) {
  std::vector<int64_t> found(state.weights.size());
  for (const int64_t place : state.places_in(other)) {
    if (place >= 0) found[place] = 1;
  }
  for (size_t place = 0; place < found.size(); ++place) {
    if (state.weights[place].trained && found[place] == 0)
      fail("the two models differ: the one for evaluation lacks '{}'",
           state.tensors[state.weights[place].value].name);
  }
  if (state.frozen_checksum(model, &other) != state.frozen_checksum(other, &model))
    fail("the two models differ in weights that are not trained: export both from the same module");
}

std::string settings_of(const TrainerOptions& options) {
  constexpr std::array kLosses = {"cross-entropy", "binary cross-entropy", "mean squared error",
                                  "from the model"};
  return text(
      "loss {}, on output {}{}\nclass dimension {}\noptimiser {}\nmomentum {}\nweight decay {}\nclipping at "
      "{}\nseed {}\n",
      kLosses.at(static_cast<size_t>(options.loss)), options.output,
      options.probabilities ? " as probabilities" : "", options.class_dim,
      options.optimizer == Optimizer::kSgd ? "SGD" : "AdamW", options.momentum, options.weight_decay,
      options.max_gradient_norm, options.session.seed);
}

}  // namespace

Trainer::Impl::Impl(const Model& trained, const TrainerOptions& options, const GradientHook* hook)
    : model(trained),
      setup{checked_options(options), {trained, options}, {"the target", {}}, hook},
      training(prepared_for<StepModel>(model, setup), options.session),
      settings(settings_of(options)) {
  if (options.eval_model) require_same_module(setup.state, *model.impl(), *options.eval_model->impl());
}

Session::Impl& Trainer::Impl::evaluation() {
  if (evaluation_ == nullptr) {
    SessionOptions options = setup.options.session;
    options.pool = training.pool;
    evaluation_ = std::make_unique<Session::Impl>(prepared_for<LossModel>(eval_model(), setup), options);
  }
  return *evaluation_;
}

std::vector<Tensor> Trainer::Impl::run(Session::Impl& session, const Batch& batch) {
  if (setup.options.loss == Loss::kModelOutput && batch.target.defined())
    fail("the model computes its own loss, so it takes no target beside its inputs");
  auto address = session.addresses.end() - std::ssize(setup.state.tensors) - 1;
  for (const NamedTensor& kept : setup.state.tensors) *address++ = kept.tensor.data();
  *address = numbers.data();
  setup.target.tensor = batch.target;
  return session.run(batch.inputs);
}

Trainer::Trainer(const Model& model, const TrainerOptions& options) {
  const BudgetScope scope(model.impl()->budget);
  impl_ = std::make_unique<Impl>(model, options);
}

Trainer::Trainer(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Trainer::Trainer(Trainer&& other) noexcept = default;
Trainer& Trainer::operator=(Trainer&& other) noexcept = default;
Trainer::~Trainer() = default;

double Trainer::step(const Batch& batch) {
  const int64_t step = impl_->steps + 1;
  impl_->numbers = step_numbers(impl_->setup.options, step);
  // A step's random numbers depend on its count alone, so a checkpoint needs nothing more for them.
  impl_->training.workspace.context.random.draws = static_cast<uint64_t>(step) << 24;
  const std::vector<Tensor> results = impl_->run(impl_->training, batch);
  const double loss = results[0].values<double>()[0];
  if (!results[1].values<bool>()[0]) {
    throw NotFinite(std::isfinite(loss) ? text("a gradient is not finite at step {}", step)
                                        : text("the loss is {} at step {}", loss, step));
  }
  impl_->steps = step;
  return loss;
}

int64_t Trainer::steps() const { return impl_->steps; }

void Trainer::set_learning_rate(double learning_rate) {
  require_not_negative("learning rate", learning_rate);
  impl_->setup.options.learning_rate = learning_rate;
}

Evaluation Trainer::evaluate(Batches& batches) {
  Session::Impl& session = impl_->evaluation();
  session.workspace.context.random.draws = 0;
  std::array<double, 3> sums{};
  bool classifies = false;
  for (int64_t at = 0; at < batches.per_epoch(); ++at) {
    const std::vector<Tensor> terms = impl_->run(session, batches.at(at));
    for (size_t term = 0; term < sums.size(); ++term) {
      if (terms[term].defined()) sums[term] += terms[term].values<double>()[0];
    }
    classifies = terms.back().defined();
  }
  const auto [total, count, correct] = sums;
  return {total / count, classifies ? std::optional(correct / count) : std::nullopt};
}

std::vector<NamedTensor> Trainer::weights() const {
  const TrainingState& state = impl_->setup.state;
  std::vector<NamedTensor> named(state.weights.size());
  for (size_t at = 0; at < named.size(); ++at)
    named[at] = {state.tensors[state.weights[at].value].name, state.value_of(state.weights[at])};
  return named;
}

void Trainer::save_model(const std::string& path) const {
  const TrainingState& state = impl_->setup.state;
  const Model::Impl& model = *impl_->eval_model().impl();
  const std::vector<int64_t> places = state.places_in(model);
  std::vector<NewWeight> changed;
  for (int64_t input = 0; input < std::ssize(places); ++input) {
    if (places[input] >= 0) changed.push_back({input, state.value_of(state.weights[places[input]])});
  }
  write_pt2(path, model.archive_bytes, model.archive.program_name(), changed, unwrapper_in(model.catalog));
}

}  // namespace taper

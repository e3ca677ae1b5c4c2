// Runs a trainer's graphs.
#include "train/trainer_impl.h"

#include "core/element.h"
#include "core/fail.h"
#include "train/settings.h"
#include "train/traps.h"

namespace taper {

Trainer::Impl::Impl(const Model& trained, const TrainerOptions& options, const GradientHook* hook)
    : model(trained),
      setup{checked_options(options), {trained, options}, {"the target", {}}, hook},
      pool(pool_for(options.session)),
      workspace(pool.get()),
      settings(settings_of(options)),
      later_settings(later_settings_of(options)) {
  workspace.context.random.seed = options.session.seed;
  session(options.accumulate > 1 ? StepModel::kBackward : StepModel::kWhole);
  if (options.eval_model) require_same_module(setup.state, *model.impl(), *options.eval_model->impl());
}

Session::Impl& Trainer::Impl::session(size_t kind) {
  if (sessions_[kind] != nullptr) return *sessions_[kind];
  const std::shared_ptr<Model::Impl> graph =
      kind == kEvaluation ? std::make_shared<LossModel>(eval_model(), setup)
                          : std::make_shared<StepModel>(model, setup, static_cast<StepModel::Part>(kind));
  graph->prepare();
  auto made = std::make_unique<Session::Impl>(graph, pool, &workspace);
  for (const int64_t input : graph->written) {
    if (graph->is_weight(input)) made->stage(graph->initial_state(input), input);
  }
  return *(sessions_[kind] = std::move(made));
}

std::vector<Tensor>& Trainer::Impl::gradients() {
  if (!gradients_.empty()) return gradients_;
  const BudgetScope scope(model.impl()->budget);
  std::vector<Tensor> made;
  for (const LiveWeight& weight : setup.state.weights) {
    const Tensor& value = setup.state.tensors[weight.value].tensor;
    made.push_back(weight.trained ? zeros_of(compute_type(value.dtype()), value.shape()) : Tensor());
  }
  return gradients_ = std::move(made);
}

void Trainer::Impl::clear_gradients() {
  progress.batches = progress.count = progress.loss = 0;
  for (const Tensor& gradient : gradients_) {
    if (gradient.defined())
      std::fill_n(static_cast<char*>(gradient.data()), gradient.numel() * element_size(gradient.dtype()), 0);
  }
}

// As in PyTorch, floats in the shape of the scores are the chances of the classes.
void Trainer::Impl::follow_target(const Tensor& target) {
  TrainerOptions& options = setup.options;
  if (options.loss == Loss::kModelOutput && target.defined())
    fail("the model computes its own loss, so it takes no target beside its inputs");
  if (options.loss != Loss::kCrossEntropy || !target.defined()) return;
  const int64_t rank = std::ssize(model.outputs()[options.output].shape);
  const int64_t dim = wrap_dim(options.class_dim, rank);
  const Dimension& classes = model.outputs()[options.output].shape[dim];
  const bool is_soft = is_float(target.dtype()) && std::ssize(target.shape()) == rank &&
                       target.shape()[dim] > 1 && (!classes.fixed() || target.shape()[dim] == classes.min) &&
                       (target.numel() > target.shape()[dim] || dim == rank - 1);
  if (is_soft == options.soft_labels) return;
  options.soft_labels = is_soft;
  sessions_ = {};
}

std::vector<Tensor> Trainer::Impl::run_once(size_t kind, const Batch& batch) {
  Session::Impl& own = session(kind);
  const TrainingInputs& places = static_cast<const LiveModel&>(*own.model).places;
  for (size_t at = 0; at < setup.state.tensors.size(); ++at)
    own.addresses[places.tensors + at] = setup.state.tensors[at].tensor.data();
  for (size_t at = 0; at < gradients_.size(); ++at)
    own.addresses[places.gradients + at] = gradients_[at].defined() ? gradients_[at].data() : nullptr;
  own.addresses[places.numbers] = numbers_.data();
  if (kind == StepModel::kUpdate) return own.executor_for({}).run(workspace, own.addresses);
  setup.target.tensor = batch.target;
  return own.run(batch.inputs);
}

std::vector<Tensor> Trainer::Impl::run(StepModel::Part part, const Batch& batch) {
  const BudgetScope scope(model.impl()->budget);
  if (part != StepModel::kUpdate) follow_target(batch.target);
  if (part != StepModel::kWhole) gradients();
  numbers_ =
      part == StepModel::kBackward ? StepNumbers{progress.count} : step_numbers(setup.options, steps + 1);
  for (;;) {
    // Random numbers depend on the counts alone, so a checkpoint needs nothing more for them.
    workspace.context.random.draws =
        (static_cast<uint64_t>(steps + 1) << 24) + (static_cast<uint64_t>(progress.batches) << 52);
    try {
      return run_once(part, batch);
    } catch (const OutOfMemory&) {
      if (part == StepModel::kUpdate || setup.kept.is_least) throw;
    }
    setup.allowance = std::min(setup.allowance, setup.kept.planned) / 3 * 2;
    setup.kept.is_least = setup.allowance == 0;
    sessions_ = {};
    workspace.arenas.clear();
  }
}

void Trainer::Impl::evaluate(const Batch& batch, LossSums& sums) {
  const BudgetScope scope(model.impl()->budget);
  follow_target(batch.target);
  workspace.context.random.draws = sums.draws;
  const std::vector<Tensor> terms = run_once(kEvaluation, batch);
  sums.draws = workspace.context.random.draws;
  sums.classifies = terms.back().defined();
  for (size_t at = 0; at < terms.size(); ++at)
    sums.terms[at] += terms[at].defined() ? read_element(terms[at], 0).real : 0;
}

}  // namespace taper

#include "compile/training.h"

#include "core/fail.h"
#include "graph/sources.h"
#include "ops/ops.h"
#include "train/optimizer.h"
#include "train/settings.h"
#include "train/traps.h"

namespace taper::compile {
namespace {

// A compiled step has no use for TrainingInputs::gradients, and takes a learning rate for their numbers.
enum LastInput : uint8_t { kTarget, kFirstCorrection, kLastInputs = kFirstCorrection + 2 };

template <class Graph>
class Compiled : public Graph {
 public:
  Compiled(const Model& model, std::shared_ptr<const TrainingSetup> setup)
      : Graph(model, *setup), owned_(std::move(setup)) {}

  Tensor initial_state(int64_t input) const override {
    if (input < this->places.tensors) return Graph::initial_state(input);
    return input < this->places.gradients ? owned_->state.tensors[input - this->places.tensors].tensor
                                          : zeros_of(DType::kFloat32, {});
  }

  void list_state(CompiledProgram& program) const {
    for (int64_t at = 0; at < std::ssize(owned_->state.tensors); ++at)
      program.added_state.push_back({this->places.tensors + at, owned_->state.tensors[at].name});
  }

 private:
  std::shared_ptr<const TrainingSetup> owned_;
};

class CompiledStep final : public Compiled<StepModel> {
 public:
  using Compiled::Compiled;

  void trace(std::span<const int64_t> sizes) const override {
    StepModel::trace(sizes);
    std::vector<Value>& results = Tracer::current().graph().outputs;
    results = {results[0], cast(results[1], DType::kFloat32)};
  }

  mutable std::optional<Port> target;  // as first traced

 private:
  Value trace_target(const TensorType& type) const override {
    for (const SymInt size : type.shape) {
      if (Symbols::current().facts(size).known_after >= 0)
        fail("the target's size {} depends on data, so a compiled step cannot take it", size);
    }
    if (!target) set_port_type(target.emplace(), type);
    return source(kInput, places.end + kTarget, type);
  }

  Value trace_numbers(Value proceed) const override {
    const auto number = [](int64_t input) { return source(kInput, input, {DType::kFloat32, {}}); };
    const std::array before = {number(places.end + kFirstCorrection),
                               number(places.end + kFirstCorrection + 1)};
    std::array after = before;
    const Value numbers = step_numbers(setup_.options, number(places.numbers), after);
    for (size_t at = 0; at < after.size(); ++at) {
      if (!after[at].is(before[at]))
        Tracer::current().graph().writes.push_back({before[at], where(proceed, after[at], before[at])});
    }
    return numbers;
  }
};

void add_step(const std::shared_ptr<CompiledStep>& step, const Shapes& shapes,
              std::deque<CompiledProgram>& programs) {
  CompiledProgram& program = programs.emplace_back("step", Model(step), nullptr, shapes);
  program.is_step = true;
  step->list_state(program);
  for (int64_t at = kFirstCorrection; at < kLastInputs; ++at)
    program.added_state.push_back({step->places.end + at, text("correction {}", at)});
  Port rate;
  rate.name = "learning_rate";
  rate.dtype = DType::kFloat32;
  if (step->target) {
    step->target->name = "target";
    program.added_inputs.push_back({step->places.end + kTarget, *step->target, false});
  }
  program.added_inputs.push_back({step->places.numbers, rate, true});
}

}  // namespace

void add_training_programs(const Request& request, Model trained, std::optional<Model> evaluated,
                           std::deque<CompiledProgram>& programs) {
  const TrainJob& job = *request.training;
  if (job.lora.rank > 0) trained = add_lora(trained, job.lora);
  if (job.lora.rank > 0 && evaluated) evaluated = add_lora(*evaluated, job.lora);
  TrainerOptions options = checked_options(job.trainer);
  options.eval_model = evaluated;
  const std::shared_ptr<TrainingSetup> setup(new TrainingSetup{options, {trained, options}, {}});
  setup->is_compiled = true;
  if (evaluated) require_same_module(setup->state, *trained.impl(), *evaluated->impl());

  const auto live = std::make_shared<Compiled<LiveModel>>(evaluated.value_or(trained), setup);
  live->prepare();
  live->list_state(programs.emplace_back("model", Model(live), nullptr, request.shapes));

  const auto step = std::make_shared<CompiledStep>(trained, setup);
  step->input_count += kLastInputs;
  step->prepare();
  step->outputs[0].name = "updated";
  step->outputs[0].path = "false if the loss or a gradient is not finite";
  step->outputs[1].name = "loss";
  step->outputs[1].path = "before the update";
  add_step(step, request.shapes, programs);
  programs.back().warnings = warnings_of(*setup);
}

}  // namespace taper::compile

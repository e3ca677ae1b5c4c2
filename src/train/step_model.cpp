#include "train/step_model.h"

#include "core/fail.h"
#include "grad/reverse.h"
#include "graph/sources.h"
#include "ops/ops.h"
#include "train/optimizer.h"

namespace taper {
namespace {

constexpr Origin kLossOrigin{"loss", "the trainer", {}, {}};
constexpr Origin kUpdateOrigin{"update", "the trainer", {}, {}};

TensorType type_of(const Tensor& tensor) {
  TensorType type{tensor.dtype(), {}};
  for (const int64_t size : tensor.shape()) type.shape.push_back(size);
  return type;
}

Value as_float64(Value x) { return x.defined() ? cast(x, DType::kFloat64) : x; }

}  // namespace

LossModel::LossModel(const Model& model, const TrainingSetup& setup)
    : DerivedModel(model), setup_(setup), places_(setup.state.places_in(*this)) {
  input_count += setup.state.tensors.size() + 1;
}

LossModel::Forward LossModel::trace_forward(std::span<const int64_t> sizes) const {
  const TrainingState& state = setup_.state;
  const int64_t first = static_cast<int64_t>(input_count - state.tensors.size()) - 1;
  Forward forward;
  forward.sources = trace_program(sizes);
  // Lowering merges the sources that read the same input.
  for (size_t input = 0; input < places_.size(); ++input) {
    const LiveWeight* const weight = places_[input] >= 0 ? &state.weights[places_[input]] : nullptr;
    if (weight != nullptr) {
      Node& node = forward.sources[input].node();
      node.op = &kInput;
      node.args[0] = first + weight->value;
    }
    if (weight == nullptr || !weight->trained) forward.sources[input] = {};
  }
  for (const NamedTensor& kept : state.tensors)
    forward.inputs.push_back(source(kInput, first + std::ssize(forward.inputs), type_of(kept.tensor)));
  forward.contents = forward.inputs;

  Graph& graph = Tracer::current().graph();
  std::erase_if(graph.writes, [&](const Graph::Write& write) {
    const int64_t place = write.input.node().args[0].integer() - first;
    if (place >= 0) forward.contents[place] = write.content;
    return place >= 0;
  });
  Tracer::current().set_origin(&kLossOrigin);
  if (std::ranges::count(graph.complex_outputs, setup_.options.output) > 0)
    fail("the loss reads output {}, which is complex", setup_.options.output);
  graph.complex_outputs.clear();
  forward.terms = trace_loss(graph.outputs, setup_.target, setup_.options);
  return forward;
}

void LossModel::trace(std::span<const int64_t> sizes) const {
  const LossTerms terms = trace_forward(sizes).terms;
  Tracer::current().graph().outputs = {as_float64(terms.total), as_float64(terms.count),
                                       as_float64(terms.correct)};
}

void StepModel::trace(std::span<const int64_t> sizes) const {
  const TrainingState& state = setup_.state;
  Forward forward = trace_forward(sizes);
  // A batch with no target that counts has nothing to teach.
  Value loss = forward.terms.total / maximum(forward.terms.count, 1);
  const Value one = scalar(1, loss.dtype());
  const std::vector<Value> of_sources = differentiate({&loss, 1}, {&one, 1}, forward.sources);
  Tracer::current().set_origin(&kUpdateOrigin);
  std::vector<Value> gradients(state.weights.size());
  for (size_t input = 0; input < of_sources.size(); ++input) {
    const Value gradient = of_sources[input];
    if (gradient.defined())
      accumulate(gradients[places_[input]], cast(gradient, compute_type(gradient.dtype())));
  }
  if (std::ranges::none_of(gradients, &Value::defined))
    fail("there is nothing to train: the loss depends on no parameter that is not frozen");
  if (setup_.hook != nullptr) setup_.hook->transform(gradients, loss, forward.terms.count);

  const Value proceed = clip_gradients(gradients, setup_.options.max_gradient_norm) & (loss - loss == 0);
  const Value numbers = source(kInput, static_cast<int64_t>(input_count) - 1,
                               {DType::kFloat64, {std::tuple_size_v<StepNumbers>}});
  std::vector<Value>& contents = forward.contents;
  for (size_t at = 0; at < contents.size(); ++at) {
    if (!contents[at].is(forward.inputs[at])) contents[at] = where(proceed, contents[at], forward.inputs[at]);
  }
  for (size_t at = 0; at < gradients.size(); ++at) {
    if (gradients[at].defined())
      update_weight(state.weights[at], gradients[at], numbers, proceed, setup_.options, contents);
  }
  Graph& graph = Tracer::current().graph();
  for (size_t at = 0; at < contents.size(); ++at) {
    if (!contents[at].is(forward.inputs[at])) graph.writes.push_back({forward.inputs[at], contents[at]});
  }
  graph.outputs = {as_float64(loss), proceed};
}

}  // namespace taper

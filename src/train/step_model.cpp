#include "train/step_model.h"

#include "core/fail.h"
#include "edit/nodes.h"
#include "grad/feed.h"
#include "grad/reverse.h"
#include "graph/sources.h"
#include "lower/passes.h"
#include "lower/rebuild.h"
#include "ops/ops.h"
#include "train/frozen_weights.h"
#include "train/optimizer.h"
#include "train/wide_losses.h"

namespace taper {
namespace {

constexpr Origin kLossOrigin{"loss", "the trainer", {}, {}};
constexpr Origin kUpdateOrigin{"update", "the trainer", {}, {}};

// Whoever trains on quantised weights is short of memory.
constexpr int64_t kQuantizedAllowance = int64_t{1} << 26;

TensorType type_of(const Tensor& tensor) {
  TensorType type{tensor.dtype(), {}};
  for (const int64_t size : tensor.shape()) type.shape.push_back(size);
  return type;
}

// A batch with no target that counts has nothing to teach.
Value unless_zero(Value count) { return where(count == 0, 1, count); }

void write_changes(Values inputs, Values contents) {
  for (size_t at = 0; at < contents.size(); ++at) {
    if (!contents[at].is(inputs[at])) Tracer::current().graph().writes.push_back({inputs[at], contents[at]});
  }
}

// Has batch norm use these statistics as after eval(). The program is a derived model's own copy.
void leave_training_mode(const Program& program, std::span<const int64_t> places,
                         const TrainingState& state) {
  std::vector<bool> is_held(program.graph.values.size());
  for (size_t input = 0; input < places.size(); ++input) {
    if (places[input] >= 0 && state.weights[places[input]].is_frozen_statistic)
      is_held[program.graph.inputs[input].integer] = true;
  }
  for (const ExportedNode& node : program.graph.nodes) {
    const ExportedArg* const statistic = edit::argument(node, "running_mean");
    if (!edit::is_value(statistic) || !is_held[statistic->integer]) continue;
    for (const char* name : {"training", "use_input_stats"}) {
      if (const ExportedArg* const mode = edit::argument(node, name))
        const_cast<ExportedArg*>(mode)->integer = 0;
    }
  }
}

std::string first_random_node() {
  for (const Node* node : Tracer::current().graph().nodes) {
    if (node->op->name() == "taper::random") return text("{}", *node->origin);
  }
  return {};
}

}  // namespace

TrainingInputs::TrainingInputs(const Model::Impl& model, const TrainingState& state)
    : tensors(std::ssize(model.archive.program().inputs)),
      gradients(tensors + std::ssize(state.tensors)),
      numbers(gradients + std::ssize(state.weights)),
      end(numbers + 1) {}

LiveModel::LiveModel(const Model& model, const TrainingSetup& setup)
    : DerivedModel(model, setup.is_compiled),
      places(*this, setup.state),
      setup_(setup),
      weight_places_(setup.state.places_in(*this)) {
  input_count = places.end;
  if (setup.options.hold_statistics) leave_training_mode(archive.program(), weight_places_, setup.state);
}

std::vector<Value> LiveModel::trace_live(std::span<const int64_t> sizes) const {
  std::vector<Value> sources = trace_program(sizes);
  std::vector<Graph::Write>& writes = Tracer::current().graph().writes;
  // Lowering merges the sources that read the same input.
  for (size_t input = 0; input < weight_places_.size(); ++input) {
    const LiveWeight* const weight =
        weight_places_[input] >= 0 ? &setup_.state.weights[weight_places_[input]] : nullptr;
    if (weight != nullptr && sources[input].defined()) {
      Node& node = sources[input].node();
      node.op = &kInput;
      node.args[0] = places.tensors + weight->value;
      if (weight->is_frozen_statistic && setup_.options.hold_statistics)
        std::erase_if(writes, [&](const Graph::Write& write) { return write.input.is(sources[input]); });
    }
    if (weight == nullptr || !weight->trained) sources[input] = {};
  }
  for (Node* node : take_nodes()) keep(*node);  // which finds what is no longer constant
  return sources;
}

void LiveModel::trace(std::span<const int64_t> sizes) const { trace_live(sizes); }

std::vector<Value> LiveModel::state_inputs() const {
  std::vector<Value> inputs;
  for (const NamedTensor& kept : setup_.state.tensors)
    inputs.push_back(source(kInput, places.tensors + std::ssize(inputs), type_of(kept.tensor)));
  return inputs;
}

Value LossModel::trace_target(const TensorType& type) const { return fed_from(setup_.target, type); }

LossModel::Forward LossModel::trace_forward(std::span<const int64_t> sizes, bool differentiates) const {
  Forward forward;
  forward.sources = trace_live(sizes);
  if (differentiates) setup_.random_node = first_random_node();
  forward.contents = forward.inputs = state_inputs();
  Graph& graph = Tracer::current().graph();
  std::erase_if(graph.writes, [&](const Graph::Write& write) {
    const int64_t place = write.input.node().args[0].integer() - places.tensors;
    if (place >= 0) forward.contents[place] = write.content;
    return place >= 0;
  });
  Tracer::current().set_origin(&kLossOrigin);
  if (std::ranges::count(graph.complex_outputs, setup_.options.output) > 0)
    fail("the loss reads output {}, which is complex", setup_.options.output);
  graph.complex_outputs.clear();
  forward.terms = trace_loss(
      graph.outputs, [&](const TensorType& type) { return trace_target(type); }, setup_.options);
  if (setup_.is_compiled) return forward;
  forward.again = split_wide_losses(differentiates ? Values(forward.sources) : Values(),
                                    has_quantized_weights() || setup_.allowance < INT64_MAX);
  forward.terms.total = follow(forward.terms.total);
  for (Value& content : forward.contents) content = follow(content);
  Tracer::current().set_origin(&kLossOrigin);
  return forward;
}

void LossModel::trace(std::span<const int64_t> sizes) const {
  const LossTerms terms = trace_forward(sizes, false).terms;
  Tracer::current().graph().outputs = {terms.total, terms.count, terms.answers, terms.correct};
}

StepModel::StepModel(const Model& model, const TrainingSetup& setup, Part part)
    : LossModel(model, setup), part_(part) {}

std::span<const int64_t> StepModel::first_sizes() const {
  return part_ == kUpdate ? std::span<const int64_t>() : LossModel::first_sizes();
}

Value StepModel::trace_numbers(Value /*proceed*/) const {
  return source(kInput, places.numbers, {DType::kFloat64, {std::tuple_size_v<StepNumbers>}});
}

Value StepModel::kept_gradient(size_t weight) const {
  TensorType type = type_of(setup_.state.tensors[setup_.state.weights[weight].value].tensor);
  type.dtype = compute_type(type.dtype);
  return source(kInput, places.gradients + static_cast<int64_t>(weight), type);
}

std::vector<Value> StepModel::trace_gradients(Value loss, const Forward& forward) const {
  const Value one = scalar(1, loss.dtype());
  const std::vector<Value> of_sources = differentiate({&loss, 1}, {&one, 1}, forward.sources);
  Tracer::current().set_origin(&kUpdateOrigin);
  std::vector<Value> gradients(setup_.state.weights.size());
  setup_.has_gradient.resize(gradients.size());
  for (size_t input = 0; input < of_sources.size(); ++input) {
    const Value gradient = of_sources[input];
    if (!gradient.defined()) continue;
    accumulate(gradients[weight_places_[input]], cast(gradient, compute_type(gradient.dtype())));
    setup_.has_gradient[weight_places_[input]] = true;
  }
  if (std::ranges::none_of(gradients, &Value::defined))
    fail("there is nothing to train: the loss depends on no parameter that is not frozen");
  return gradients;
}

// These two return `proceed`, and whether the gradients are finite.
Value StepModel::trace_update(std::span<Value> gradients, Value proceed, Values inputs,
                              std::span<Value> contents) const {
  proceed = clip_gradients(gradients, setup_.options.max_gradient_norm) & proceed;
  const Value numbers = trace_numbers(proceed);
  for (size_t at = 0; at < contents.size(); ++at) {
    if (!contents[at].is(inputs[at])) contents[at] = where(proceed, contents[at], inputs[at]);
  }
  for (size_t at = 0; at < gradients.size(); ++at) {
    if (gradients[at].defined())
      update_weight(setup_.state.weights[at], gradients[at], numbers, proceed, setup_.options, contents);
  }
  return proceed;
}

// The kept gradients are a mean in which each batch weighs as its count, as in one larger batch.
Value StepModel::trace_accumulation(std::span<Value> gradients, Value proceed, Value count) const {
  proceed = clip_gradients(gradients, 0) & proceed;
  const Value share = count / unless_zero(select(trace_numbers(proceed), 0, 0) + count);
  for (size_t at = 0; at < gradients.size(); ++at) {
    if (!gradients[at].defined()) continue;
    const Value kept = kept_gradient(at);
    const Value mean = kept + (gradients[at] - kept) * cast(share, kept.dtype());
    Tracer::current().graph().writes.push_back({kept, where(proceed, mean, kept)});
  }
  return proceed;
}

void StepModel::trace(std::span<const int64_t> sizes) const {
  Graph& graph = Tracer::current().graph();
  if (part_ == kUpdate) {
    Tracer::current().set_origin(&kUpdateOrigin);
    const std::vector<Value> inputs = state_inputs();
    std::vector<Value> contents = inputs;
    std::vector<Value> gradients(setup_.has_gradient.size());
    for (size_t at = 0; at < gradients.size(); ++at)
      gradients[at] = setup_.has_gradient[at] ? kept_gradient(at) : Value();
    graph.outputs = {trace_update(gradients, scalar(true, DType::kBool), inputs, contents)};
    return write_changes(inputs, contents);
  }
  Forward forward = trace_forward(sizes, true);
  Value count = forward.terms.count;
  Value loss = forward.terms.total / unless_zero(count);
  const std::vector<Node*> forward_nodes = graph.nodes;
  std::vector<Value> gradients = trace_gradients(loss, forward);
  if (setup_.hook != nullptr) setup_.hook->transform(gradients, loss, count);
  Value proceed = is_finite_number(loss);
  if (part_ == kWhole) {
    proceed = trace_update(gradients, proceed, forward.inputs, forward.contents);
  } else {
    proceed = trace_accumulation(gradients, proceed, cast(count, DType::kFloat64));
    for (size_t at = 0; at < forward.inputs.size(); ++at) {
      if (!forward.contents[at].is(forward.inputs[at]))
        forward.contents[at] = where(proceed, forward.contents[at], forward.inputs[at]);
    }
  }
  write_changes(forward.inputs, forward.contents);
  graph.outputs = {proceed, loss, count};
  if (!setup_.is_compiled) save_memory(forward_nodes, forward.again);
}

void StepModel::save_memory(std::span<Node* const> forward, std::span<Node* const> again) const {
  remove_dead_nodes();
  const int64_t allowance =
      std::min(setup_.allowance, has_quantized_weights() ? kQuantizedAllowance : INT64_MAX);
  setup_.kept = recompute_activations(std::ranges::count(forward, true, &Node::needed), again, allowance);
  stream_frozen_weights();
}

}  // namespace taper

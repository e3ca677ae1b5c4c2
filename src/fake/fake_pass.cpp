#include "fake/fake_pass.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/fail.h"
#include "fake/recorded.h"
#include "formats/pt2.h"
#include "graph/sources.h"
#include "ops/elementwise/promotion.h"

namespace taper {
namespace {

constinit thread_local FakePass* current_pass = nullptr;

Variables new_variables(size_t count) { return Tracer::current().region().array<Variable*>(count); }

std::span<const ExportedArg> items_of(const ExportedArg& arg) {
  return arg.kind == ExportedArg::Kind::kList ? arg.items : std::span(&arg, 1);
}

// As PyTorch would hold it between two operators.
Value stored(Value x, DType dtype) {
  x = cast(x, dtype);
  return dtype == compute_type(dtype) || dtype == DType::kBool ? x : rounded(x);
}

[[noreturn]] void fail_disagreement(Arg value, const ExportedValue& recorded, const Origin& origin) {
  Ints sizes;
  for (const RecordedSize& size : recorded.sizes) sizes.push_back(size.value);
  fail("taper's rules make '{}' {}, but PyTorch recorded {}{} for {}", recorded.name,
       value.kind() == Arg::Kind::kTensor ? text("{}", value.tensor()) : "no tensor", recorded.dtype, sizes,
       origin);
}

}  // namespace

FakePass::FakePass(const Program& program, const Signature& signature, std::span<const int64_t> sizes)
    : bindings_(program),
      outer_(current_pass),
      program_(program),
      signature_(signature),
      at_export_sizes_(std::ranges::equal(sizes, signature.export_sizes())) {
  signature.declare(sizes, bindings_);
  // Empty inputs are rare, and ruling them out simplifies most sizes.
  for (int64_t row = 0; row < std::ssize(sizes); ++row) decided_true(SymInt::of_row(row) >= 1);
  current_pass = this;
}

FakePass::~FakePass() { current_pass = outer_; }

FakePass& FakePass::current() { return *current_pass; }

void FakePass::run() {
  const ExportedGraph& graph = program_.graph;
  for (const std::string_view guard : signature_.rare_guards()) call_by_name("taper::rare_guard", {guard});
  const Variables inputs = inputs_ = new_variables(graph.inputs.size());
  const std::span<Value> sources = Tracer::current().region().array<Value>(inputs.size());
  for (int64_t at = 0; at < std::ssize(inputs); ++at) {
    if (graph.inputs[at].kind != ExportedArg::Kind::kValue) continue;
    const ExportedValue& recorded = graph.values[graph.inputs[at].integer];
    if (recorded.kind == ExportedValue::Kind::kTensor) {
      sources[at] = source(kInput, at, {recorded.dtype, bindings_.sizes(recorded.sizes)});
      for (const SymInt size : sources[at].shape())
        require(size >= 0, "'{}' has a negative size", recorded.name);
    }
    inputs[at] =
        &Variable::make(sources[at].defined() ? Arg(sources[at]) : Arg(bindings_.size(recorded.number)));
    if (archive != nullptr && archive->shares_elements(at)) inputs[at]->shared_weight = at;
  }

  const Variables results = trace(graph, inputs);
  const std::span<Value> values = Tracer::current().region().array<Value>(results.size());
  for (size_t at = 0; at < results.size(); ++at) values[at] = output_tensor(*results[at]);
  Graph& made = Tracer::current().graph();
  for (size_t at = 0; at < results.size(); ++at) {
    const int64_t written = program_.outputs[at].written_input;
    if (written < 0) made.outputs.push_back(values[at]);
    if (written >= 0) write(*inputs[written], values[at]);
  }
  for (size_t at = 0; at < inputs.size(); ++at) {
    if (!sources[at].defined()) continue;
    if (inputs[at]->may_be_written()) {
      made.writes.push_back({sources[at], read(*inputs[at]).tensor()});
    } else if (program_.inputs[at].role != ExportedInput::Role::kUser) {
      sources[at].node().op = &kConstant;
    }
  }
  if (std::ranges::none_of(made.nodes, is_complex, &Node::result_dtype)) return;
  const Pass* const split = Tracer::current().catalog().find_pass("taper::split_complex");
  if (split == nullptr) fail("this build of taper lacks taper::split_complex");
  split->run();
}

Value FakePass::output_tensor(Variable& variable) {
  const Arg value = read(variable);
  if (value.kind() != Arg::Kind::kNumber)
    return value.kind() == Arg::Kind::kTensor ? value.tensor() : Value();
  constexpr std::array kDTypes = {DType::kBool, DType::kInt64, DType::kFloat64};
  return scalar(value.number(), kDTypes[static_cast<size_t>(value.number().category())]);
}

Variables FakePass::trace(const ExportedGraph& graph, Variables inputs) {
  if (inputs.size() != graph.inputs.size()) fail("a subgraph gets the wrong number of operands");
  const ExportedGraph* const outer_graph = std::exchange(graph_, &graph);
  const Variables outer_scope = std::exchange(scope_, new_variables(graph.values.size()));
  const ExportedNode* const outer_node = node_;
  const Origin* const outer_origin = origin_;
  for (size_t at = 0; at < inputs.size(); ++at) {
    if (graph.inputs[at].kind == ExportedArg::Kind::kValue) define(graph.inputs[at], *inputs[at]);
  }
  for (const ExportedNode& node : graph.nodes) run_node(node);
  const Variables outputs = variables(graph.outputs);
  graph_ = outer_graph;
  scope_ = outer_scope;
  node_ = outer_node;
  if (outer_origin != nullptr) Tracer::current().set_origin(origin_ = outer_origin);
  return outputs;
}

void FakePass::run_node(const ExportedNode& node) {
  Tracer& tracer = Tracer::current();
  tracer.count_node();
  Origin& origin = tracer.region().make<Origin>() = {node.name, node.target, node.source, node.module};
  tracer.set_origin(origin_ = &origin);
  node_ = &node;
  try {
    const Resolution resolution = resolve(tracer.catalog(), *graph_, node);
    if (resolution.op == nullptr) fail("this operator is not supported");
    if (is_higher_order(node)) {
      resolution.op->apply(nullptr);
    } else {
      apply(resolution);
    }
  } catch (const Error& error) {
    fail("{}\n  in {}", error.what(), origin);
  }
}

Arg FakePass::call_operator(const Resolution& resolution, std::span<const Arg> args) {
  return call_boxed(*resolution.op, args);
}

void FakePass::apply(const Resolution& resolution) {
  const Schema& schema = resolution.schema;
  std::array<Arg, kMaxParams> args;
  for (int at = 0; at < schema.args.count; ++at)
    args[at] = argument(schema.args.items[at], resolution.given[at]);
  if (cast_arguments != nullptr) cast_arguments(resolution, std::span(args).first(schema.args.count));
  const Arg result = call_operator(resolution, std::span(args).first(schema.args.count));

  std::vector<Graph::Write>& mutations = Tracer::current().mutations();
  for (int at = 0; at < schema.args.count; ++at) {
    if (!schema.args.items[at].written) continue;
    for (const Arg& item : args[at].flat()) {
      for (Graph::Write& mutation : mutations) {
        if (item.kind() != Arg::Kind::kTensor || !mutation.input.is(item.tensor())) continue;
        write(variable(items_of(*resolution.given[at])[&item - args[at].flat().data()]), mutation.content);
        mutation.input = {};
        break;
      }
    }
  }
  mutations.clear();

  // One result for each of the schema's, each of which may be a list.
  const std::span<const Arg> results =
      schema.results.count > 1 ? result.items() : std::span(&result, schema.results.count);
  size_t count = 0;
  for (const Arg& item : results) count += item.flat().size();
  const Variables made = new_variables(count);
  count = 0;
  for (size_t at = 0; at < results.size(); ++at) {
    for (const Arg& item : results[at].flat())
      made[count++] = &result_variable(resolution, schema.results.items[at], item);
  }
  define_outputs(made);
}

Arg FakePass::argument(const Param& param, const ExportedArg* given) {
  if (given == nullptr) return default_of(param);
  if (given->kind == ExportedArg::Kind::kNone) return {};
  if (param.kind == Param::Kind::kDevice) return Device{given->text, given->integer};
  if (param.is_placement()) return {};
  const std::span<const ExportedArg> items = items_of(*given);
  const Arg list = Arg::list(items.size());
  for (size_t at = 0; at < items.size(); ++at) {
    Arg& item = list.items()[at] = read(variable(items[at]));
    if (item.kind() == Arg::Kind::kNumber && param.kind == Param::Kind::kTensor) item = Value(item.number());
    // resolve() went by what the file says each value is.
    const bool is_tensor = item.kind() == Arg::Kind::kTensor;
    if (items[at].kind == ExportedArg::Kind::kValue &&
        (param.kind == Param::Kind::kTensor ? !is_tensor : item.kind() != Arg::Kind::kNumber)) {
      fail("the argument '{}' has the wrong type", param.name);
    }
  }
  return param.list ? list : list.items()[0];
}

Variable& FakePass::result_variable(const Resolution& resolution, const Param& param, Arg result) {
  if (result.kind() != Arg::Kind::kTensor) return Variable::make(result);
  const Value tensor = result.tensor();
  const bool writes = resolution.in_place || param.written;
  if (resolution.out != nullptr) return write_out(variable(*resolution.out), tensor);
  if (param.aliased && !param.written && !resolution.copies && !tensor->weak) {
    // transpose_ and its kind change only the strides, so they are views too.
    for (int at = 0; at < resolution.schema.args.count; ++at) {
      if (!resolution.schema.args.items[at].aliased || resolution.given[at] == nullptr) continue;
      for (const ExportedArg& item : items_of(*resolution.given[at])) {
        if (Variable* view = variable(item).make_view(tensor)) return *view;
      }
    }
  }
  if (!writes) return Variable::make(stored(tensor, tensor.dtype()));
  if (resolution.given[0] == nullptr) fail("there is no tensor to write to");
  Variable& target = variable(*resolution.given[0]);
  write(target, tensor);
  return target;
}

Variable& FakePass::write_out(Variable& out, Value content) {
  const Arg old = read(out);
  // Some operators would have computed in that dtype, which a cast afterwards does not make up for.
  if (old.kind() != Arg::Kind::kTensor || old.tensor().dtype() != content.dtype())
    fail("out= must be a tensor of the result's dtype, {}", content.dtype());
  // PyTorch gives an empty one new memory of the result's shape.
  if (known(old.tensor().numel() == 0)) return Variable::make(stored(content, content.dtype()));
  write(out, content);
  return out;
}

void FakePass::write(Variable& variable, Value content) {
  const Arg old = read(variable);
  if (old.kind() != Arg::Kind::kTensor || !content.defined()) fail("only a tensor can be written");
  require_same_shape(old.tensor().shape(), content.shape());
  variable.write(stored(content, old.tensor().dtype()), bindings_);
}

Variable& FakePass::variable(const ExportedArg& arg) {
  switch (arg.kind) {
    case ExportedArg::Kind::kValue: return *scope_[arg.integer];
    case ExportedArg::Kind::kInt:
    case ExportedArg::Kind::kDType:
      return Variable::make(arg.text.empty() ? Scalar(arg.integer) : bindings_.parse(arg.text));
    case ExportedArg::Kind::kFloat: return Variable::make(arg.real);
    case ExportedArg::Kind::kBool: return Variable::make(arg.integer != 0);
    case ExportedArg::Kind::kString: return Variable::make(arg.text);
    case ExportedArg::Kind::kComplex:
      return Variable::make(
          call_by_name("taper::complex_number", {arg.real, std::bit_cast<double>(arg.integer)}));
    default: return Variable::make({});
  }
}

Variables FakePass::variables(std::span<const ExportedArg> args) {
  const Variables found = new_variables(args.size());
  for (size_t at = 0; at < args.size(); ++at) found[at] = &variable(args[at]);
  return found;
}

// Only what is read is compared with the file: some operators' spare results differ between PyTorch's
// devices.
Arg FakePass::read(Variable& variable) {
  const Arg value = variable.read(bindings_);
  const Origin* const maker = std::exchange(variable.unverified, nullptr);
  if (maker != nullptr && !agrees(value, *variable.recorded))
    fail_disagreement(value, *variable.recorded, *maker);
  return value;
}

void FakePass::define_outputs(Variables results) {
  size_t count = 0;
  for (const ExportedArg& output : node_->outputs) {
    for (const ExportedArg& item : items_of(output)) {
      const size_t at = count++;
      if (item.kind != ExportedArg::Kind::kValue) continue;
      if (at >= results.size()) fail("it gives {} results, fewer than when it was exported", results.size());
      define(item, *results[at]);
    }
  }
  if (count > 0 && count < results.size())
    fail("it gives {} results, but was exported with {}", results.size(), count);
}

void FakePass::define(const ExportedArg& name, Variable& variable) {
  scope_[name.integer] = &variable;
  if (variable.recorded != nullptr) return;
  const ExportedValue& recorded = graph_->values[name.integer];
  variable.recorded = &recorded;
  if (at_export_sizes_ && origin_ != nullptr && is_recorded_rightly(origin_->target))
    variable.unverified = origin_;
  // Later strides may mention a size that depends on data by PyTorch's name for it.
  const Arg value = variable.read(bindings_);
  const auto bind = [&](const RecordedSize& size, SymInt own) {
    const std::string_view symbol = first_symbol(size.expression);
    if (is_bare_symbol(size.expression) && !bindings_.find(symbol)) bindings_.bind(symbol, own);
  };
  if (value.kind() == Arg::Kind::kNumber && value.number().category() == Category::kInteger) {
    bind(recorded.number, value.size());
  }
  if (value.kind() != Arg::Kind::kTensor || value.tensor().rank() != std::ssize(recorded.sizes)) return;
  for (int64_t dim = 0; dim < value.tensor().rank(); ++dim)
    bind(recorded.sizes[dim], value.tensor().size(dim));
}

}  // namespace taper

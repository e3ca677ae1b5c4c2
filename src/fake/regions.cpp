// Higher-order operators that only mark a part of a model, as `with torch.no_grad()` does. They run in line.
#include <utility>
#include <vector>

#include "fake/autocast.h"
#include "fake/fake_pass.h"
#include "formats/strings.h"
#include "ops/ops.h"

namespace taper {
namespace {

// The node's arguments are `options` settings, the body, and the body's operands.
void run_body(size_t options) {
  FakePass& pass = FakePass::current();
  const std::span<const ExportedArg> args = pass.node().inputs;
  if (args.size() <= options || args[options].kind != ExportedArg::Kind::kGraph)
    fail("the region has no body");
  pass.define_outputs(pass.trace(*args[options].graph, pass.variables(args.subspan(options + 1))));
}

void with_grad_mode() { run_body(1); }

// The settings are the device type, the dtype, whether it is enabled, and whether casts are cached.
void with_autocast() {
  FakePass& pass = FakePass::current();
  const std::span<const ExportedArg> args = pass.node().inputs;
  const auto outer = pass.cast_arguments;
  // A region that is disabled for one device may lie in one that is enabled for another.
  if (args.size() > 2 && args[2].integer != 0) pass.cast_arguments = apply_autocast;
  run_body(4);
  pass.cast_arguments = outer;
}

// invoke_subgraph(body, name, operands...)
void invoke_subgraph() {
  FakePass& pass = FakePass::current();
  const std::span<const ExportedArg> args = pass.node().inputs;
  if (args.size() < 2 || args[0].kind != ExportedArg::Kind::kGraph) fail("the region has no body");
  pass.define_outputs(pass.trace(*args[0].graph, pass.variables(args.subspan(2))));
}

// hints_wrapper(body, operands, named operands, hints)
void with_hints() {
  FakePass& pass = FakePass::current();
  const std::span<const ExportedArg> args = pass.node().inputs;
  if (args.size() < 3 || args[0].kind != ExportedArg::Kind::kGraph) fail("the region has no body");
  const Variables operands =
      Tracer::current().region().array<Variable*>(args[1].items.size() + args[2].items.size());
  Variable** next = operands.data();
  for (const ExportedArg& list : args.subspan(1, 2)) {
    for (const ExportedArg& item : list.items) *next++ = &pass.variable(item);
  }
  pass.define_outputs(pass.trace(*args[0].graph, operands));
}

// The node's tensors, its numbers and a tensor of its result's dtype all promote together.
void promote_with_result(const Resolution& /*resolution*/, std::span<Arg> args) {
  const FakePass& pass = FakePass::current();
  DType dtype = pass.graph().values[pass.node().outputs[0].integer].dtype;
  const auto is_tensor = [](const Arg& arg) { return arg.kind() == Arg::Kind::kTensor; };
  std::vector<Value> operands = {full({1}, 0, dtype)};
  for (const Arg& arg : args) {
    if (is_tensor(arg)) operands.push_back(arg.tensor());
  }
  dtype = result_type(operands);
  for (Arg& arg : args) {
    if (is_tensor(arg) && !arg.tensor()->weak) arg = cast(arg.tensor(), dtype);
  }
}

// out_dtype(operator, dtype, arguments...)
void with_out_dtype() {
  FakePass& pass = FakePass::current();
  ExportedNode& call = Tracer::current().region().make<ExportedNode>() = pass.node();
  if (call.inputs.size() < 2 || call.inputs[0].kind != ExportedArg::Kind::kString ||
      !starts_with(call.inputs[0].text, "aten::") || call.outputs.size() != 1 ||
      call.outputs[0].kind != ExportedArg::Kind::kValue) {
    fail("it names no operator with one result");
  }
  call.target = call.inputs[0].text;
  call.inputs = call.inputs.subspan(2);
  const auto outer = std::exchange(pass.cast_arguments, promote_with_result);
  pass.run_node(call);
  pass.cast_arguments = outer;
  const Arg result = pass.variable(call.outputs[0]).read(pass.bindings());
  if (result.kind() != Arg::Kind::kTensor) fail("{} gives no tensor", call.target);
  Variable* made =
      &Variable::make(rounded(cast(result.tensor(), pass.graph().values[call.outputs[0].integer].dtype)));
  pass.define_outputs({&made, 1});
}

// The library never writes to a terminal.
void print_nothing(std::string_view /*text*/) {}
void format_nothing() {}

}  // namespace

extern constexpr Operator kInvokeSubgraph = def<"higher_order::invoke_subgraph() -> ()", invoke_subgraph>();
extern constexpr Operator kHintsWrapper = def<"higher_order::hints_wrapper() -> ()", with_hints>();
extern constexpr Operator kOutDtype = def<"higher_order::out_dtype() -> ()", with_out_dtype>();
extern constexpr Operator kHigherOrderPrint = def<"higher_order::print() -> ()", format_nothing>();
extern constexpr Operator kAtenPrint = def<"aten::_print(str s) -> ()", print_nothing>();
extern constexpr Operator kWithGradMode =
    def<"higher_order::wrap_with_set_grad_enabled() -> ()", with_grad_mode>();
extern constexpr Operator kWithAutocast = def<"higher_order::wrap_with_autocast() -> ()", with_autocast>();

}  // namespace taper

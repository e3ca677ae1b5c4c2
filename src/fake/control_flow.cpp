// PyTorch's cond, while_loop, scan and map: their subgraphs become Bodies.
#include "ops/control_flow.h"

#include "fake/fake_pass.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {
namespace {

// The current node's arguments.
class FlowArguments {
 public:
  const ExportedGraph& graph(size_t at) const { return *get(at, ExportedArg::Kind::kGraph).graph; }
  Variables list(size_t at) const { return pass_.variables(get(at, ExportedArg::Kind::kList).items); }
  Variable& variable(size_t at) const { return pass_.variable(get(at, std::nullopt)); }

 private:
  const ExportedArg& get(size_t at, Maybe<ExportedArg::Kind> kind) const {
    if (at >= args_.size() || args_[at].kind != kind.value_or(args_[at].kind))
      fail("argument {} has the wrong type", at);
    return args_[at];
  }

  FakePass& pass_ = FakePass::current();
  std::span<const ExportedArg> args_ = pass_.node().inputs;
};

// A Python number crosses into and out of a body as a zero-dimensional tensor.
Value as_tensor(const Arg& value) {
  if (value.kind() == Arg::Kind::kTensor) return value.tensor();
  if (value.kind() != Arg::Kind::kNumber) fail("a tensor or a number is missing");
  const Category category = value.number().category();
  return scalar(value.number(), category == Category::kFloat  ? DType::kFloat64
                                : category == Category::kBool ? DType::kBool
                                                              : DType::kInt64);
}

Variable* as_variable(Value tensor, Arg::Kind kind) {
  return &Variable::make(kind == Arg::Kind::kNumber ? Arg(item(tensor)) : Arg(tensor));
}

Value as_truth_value(const Arg& value) { return cast(reshape(as_tensor(value), {}), DType::kBool); }

// What a subgraph is called with. Tensors and carried numbers are the node's operands; the other numbers are
// symbols, which a body shares with the graph around it.
class Operands {
 public:
  enum class Use : uint8_t { kWhole, kCarried, kSliced };

  void add(Variables variables, Use use) {
    for (Variable* variable : variables) {
      const Arg value = pass_.read(*variable);
      const bool is_operand = use != Use::kWhole || value.kind() == Arg::Kind::kTensor;
      items_.push_back({variable, value, use, is_operand ? as_tensor(value) : Value()});
    }
  }

  // The sliced ones first, as taper::scan takes them.
  std::vector<Value> tensors() {
    std::vector<Value> found;
    for (const Item* item : in_order()) found.push_back(item->tensor);
    return found;
  }

  // Runs the subgraph on the scope's inputs, and reads its outputs.
  std::vector<Arg> trace(const ExportedGraph& graph, BodyScope& scope) {
    for (Item* item : in_order()) {
      TensorType type = item->tensor.type();
      if (item->use == Use::kSliced) {
        require_rank(item->tensor, 1, kMaxRank);
        type.shape.erase(0);
      }
      item->input = scope.add_input(type);
    }
    std::vector<Variable*> inputs;
    for (Item& item : items_) {
      item.inner =
          item.tensor.defined() ? as_variable(item.input, item.value.kind()) : &Variable::make(item.value);
      inputs.push_back(item.inner);
    }
    std::vector<Arg> outputs;
    for (Variable* output : pass_.trace(graph, inputs)) outputs.push_back(pass_.read(*output));
    for (Item& item : items_) {
      const bool is_written = item.tensor.defined() && item.inner->may_be_written();
      if (is_written && item.use == Use::kSliced) fail("a loop cannot write to the tensor that it runs over");
      item.content = is_written ? pass_.read(*item.inner).tensor() : item.input;
      item.written = item.written || (is_written && item.use == Use::kWhole);
    }
    if (std::ranges::any_of(Tracer::current().graph().nodes, is_complex, &Node::result_dtype))
      fail("complex numbers are not supported in branches and loops");
    return outputs;
  }

  bool writes_any() const { return std::ranges::any_of(items_, &Item::written); }

  // Makes the first outputs, and what the subgraph has written, the next step's inputs. Returns the others.
  std::span<const Arg> carry(std::span<const Arg> outputs) {
    for (const Item& item : items_) {
      if (item.use != Use::kCarried && !item.written) continue;
      Value content = item.content;
      if (item.use == Use::kCarried) {
        if (outputs.empty()) fail("a loop's body gives too few results");
        content = as_tensor(outputs.front());
        outputs = outputs.subspan(1);
      }
      require_same_dtype(item.input, content);
      require_same_shape(item.input.shape(), content.shape());
      Tracer::current().graph().writes.push_back({item.input, reshape(content, item.input.shape())});
    }
    return outputs;
  }

  // The latest trace's values of the operands that any trace has written.
  void append_written(std::vector<Value>& outputs) const {
    for (const Item& item : items_) {
      if (item.written) outputs.push_back(item.content);
    }
  }

  // Takes the last values of what is carried or written from `results`, and returns the rest.
  Values take_back(Values results, std::vector<Variable*>& carried) const {
    for (const Item& item : items_) {
      if (item.use == Use::kCarried) carried.push_back(as_variable(results.front(), item.value.kind()));
      if (item.written) item.outer->write(results.front(), pass_.bindings());
      if (item.use == Use::kCarried || item.written) results = results.subspan(1);
    }
    return results;
  }

 private:
  struct Item {
    Variable* outer;
    Arg value;
    Use use;
    Value tensor;
    bool written = false;
    // Of the latest trace:
    Variable* inner = nullptr;
    Value input{};
    Value content{};
  };

  std::vector<Item*> in_order() {
    std::vector<Item*> ordered;
    for (const bool sliced : {true, false}) {
      for (Item& item : items_) {
        if (item.tensor.defined() && (item.use == Use::kSliced) == sliced) ordered.push_back(&item);
      }
    }
    return ordered;
  }

  FakePass& pass_ = FakePass::current();
  std::vector<Item> items_;
};

void set_outputs(std::span<const Arg> outputs) {
  for (const Arg& output : outputs) {
    if (!output.is_none()) Tracer::current().graph().outputs.push_back(as_tensor(output));
  }
}

// Names the node's results: `made`, and then one of `results` for each of `outputs` that is not None.
void define_results(std::vector<Variable*> made, std::span<const Arg> outputs, Values results, bool stacked) {
  for (const Arg& output : outputs) {
    made.push_back(output.is_none()
                       ? &Variable::make({})
                       : as_variable(results.front(), stacked ? Arg::Kind::kTensor : output.kind()));
    if (!output.is_none()) results = results.subspan(1);
  }
  FakePass::current().define_outputs(made);
}

// cond(predicate, if_true, if_false, operands)
void trace_cond() {
  const FlowArguments args;
  const Value predicate = as_truth_value(FakePass::current().read(args.variable(0)));
  Operands operands;
  operands.add(args.list(3), Operands::Use::kWhole);
  std::vector<Arg> outputs;
  size_t given = 0;
  const auto trace_branch = [&](size_t at) {
    BodyScope scope;
    outputs = operands.trace(args.graph(at), scope);
    set_outputs(outputs);
    given = Tracer::current().graph().outputs.size();
    operands.append_written(Tracer::current().graph().outputs);
    return &scope.finish();
  };
  const Body* if_true = trace_branch(1);
  const Body* const if_false = trace_branch(2);
  // Each branch must also give what only the other one writes.
  if (operands.writes_any()) if_true = trace_branch(1);
  const Values results = cond(predicate, *if_true, *if_false, operands.tensors());
  std::vector<Variable*> none;
  operands.take_back(results.subspan(given), none);
  define_results({}, outputs, results, false);
}

// while_loop(goes_on, step, carried, others)
void trace_while() {
  const FlowArguments args;
  Operands operands;
  operands.add(args.list(2), Operands::Use::kCarried);
  operands.add(args.list(3), Operands::Use::kWhole);
  const Body* goes_on = nullptr;
  const Body* step = nullptr;
  {
    BodyScope scope;
    for (const Arg& output : operands.trace(args.graph(0), scope))
      Tracer::current().graph().outputs.push_back(as_truth_value(output));
    if (operands.writes_any()) fail("a loop's condition cannot write to a tensor");
    goes_on = &scope.finish();
  }
  {
    BodyScope scope;
    if (!operands.carry(operands.trace(args.graph(1), scope)).empty())
      fail("a loop's body gives too many results");
    step = &scope.finish();
  }
  std::vector<Variable*> carried;
  operands.take_back(while_loop(*goes_on, *step, operands.tensors()), carried);
  FakePass::current().define_outputs(carried);
}

void trace_steps(const ExportedGraph& graph, Variables carried, Variables sliced, Variables others) {
  if (sliced.empty()) fail("the loop has no tensor to run over");
  Operands operands;
  operands.add(carried, Operands::Use::kCarried);
  operands.add(sliced, Operands::Use::kSliced);
  operands.add(others, Operands::Use::kWhole);
  std::vector<Arg> outputs;
  std::span<const Arg> stacked;
  const Body* step = nullptr;
  {
    BodyScope scope;
    outputs = operands.trace(graph, scope);
    stacked = operands.carry(outputs);
    set_outputs(stacked);
    step = &scope.finish();
  }
  std::vector<Variable*> made;
  const Values rest = operands.take_back(scan(*step, operands.tensors(), std::ssize(sliced)), made);
  define_results(std::move(made), stacked, rest, true);
}

// scan(step, carried, sliced, others)
void trace_scan() {
  const FlowArguments args;
  trace_steps(args.graph(0), args.list(1), args.list(2), args.list(3));
}

// map_impl(step, sliced, others)
void trace_map() {
  const FlowArguments args;
  trace_steps(args.graph(0), {}, args.list(1), args.list(2));
}

// associative_scan(combine, sequences, others): a scan that starts from the first slices and keeps each
// carry.
void trace_associative_scan() {
  const FlowArguments args;
  std::vector<Value> heads;
  std::vector<Variable*> carried;
  std::vector<Variable*> rests;
  for (Variable* variable : args.list(1)) {
    const Value sequence = as_tensor(FakePass::current().read(*variable));
    heads.push_back(slice(sequence, 0, 0, 1));
    carried.push_back(&Variable::make(drop_dim(heads.back(), 0)));
    rests.push_back(&Variable::make(slice(sequence, 0, 1, sequence.size(0) - 1)));
  }
  if (rests.empty()) fail("the loop has no tensor to run over");
  Operands operands;
  operands.add(carried, Operands::Use::kCarried);
  operands.add(rests, Operands::Use::kSliced);
  operands.add(args.list(2), Operands::Use::kWhole);
  const Body* step = nullptr;
  {
    BodyScope scope;
    const std::vector<Arg> outputs = operands.trace(args.graph(0), scope);
    if (!operands.carry(outputs).empty() || operands.writes_any())
      fail("the function must only combine its arguments");
    set_outputs(outputs);
    step = &scope.finish();
  }
  const Values tails = scan(*step, operands.tensors(), std::ssize(rests)).last(heads.size());
  for (size_t at = 0; at < heads.size(); ++at)
    carried[at] = &Variable::make(concat({heads[at], tails[at]}, 0));
  FakePass::current().define_outputs(carried);
}

}  // namespace

extern constexpr Operator kHigherOrderCond = def<"higher_order::cond() -> ()", trace_cond>();
extern constexpr Operator kHigherOrderWhile = def<"higher_order::while_loop() -> ()", trace_while>();
extern constexpr Operator kHigherOrderScan = def<"higher_order::scan() -> ()", trace_scan>();
extern constexpr Operator kHigherOrderMap = def<"higher_order::map_impl() -> ()", trace_map>();
extern constexpr Operator kHigherOrderAssociativeScan =
    def<"higher_order::associative_scan() -> ()", trace_associative_scan>();

}  // namespace taper

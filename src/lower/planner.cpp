#include "lower/planner.h"

#include "lower/chains.h"
#include "lower/plan_writer.h"
#include "runtime/host_cpu.h"
#include "runtime/steps.h"

namespace taper {
namespace {

Scalar as_category(Scalar number, Category wanted) {
  if (wanted == number.category()) return number;
  if (wanted == Category::kBool) return number.as_bool();
  return calculate(wanted == Category::kFloat ? ScalarOp::kFloat : ScalarOp::kTrunc, number);
}

const Entry* find_entry(Entry::Kind kind, const Node& node, std::string& missing) {
  const Entry* entry = Tracer::current().catalog().find(kind, *node.op, node.dtype(), node.result_dtype());
  if (entry != nullptr) return entry;
  const std::string line = text("\n  {} from {} to {}, ", node.op->name(), node.dtype(), node.result_dtype());
  if (missing.find(line) == std::string::npos) append(missing, "{}for {}", line, *node.origin);
  return nullptr;
}

uint16_t link_loop(const Node& node, PlanWriter& writer, std::string& missing) {
  const auto* loop = static_cast<const Loop*>(find_entry(Entry::Kind::kLoop, node, missing));
  return loop != nullptr ? writer.link({loop->function(host_cpu()), loop->checked}) : 0;
}

class Planner {
 public:
  Planner(Graph& graph, std::string& missing) : graph_(graph), missing_(missing), chains_(graph) {}

  std::unique_ptr<HeapPlan> run() {
    for (const Node* node : graph_.nodes) {
      writer_.set_origin(node->origin);
      add(*node);
    }
    for (int64_t at = 0; at < std::ssize(graph_.outputs); ++at) {
      const Value output = graph_.outputs[at];
      writer_.plan().outputs.push_back(output.defined() ? add_output(output, at) : -1);
    }
    add_writes();
    std::unique_ptr<HeapPlan> plan = writer_.finish();
    plan->owned = graph_.owned;
    plan->edit().body_state_bytes = graph_.body_state_bytes;
    return plan;
  }

 private:
  static Place& place_of(Value value) { return *value->note.place; }

  const Place& set_place(Value value, const Place& place) {
    Place& kept = places_.make<Place>() = place;
    value->note.place = &kept;
    return kept;
  }

  void add(const Node& node) {
    switch (node.op->role) {
      case Role::kInput: return add_source(node, Buffer::Kind::kInput, node.args[0].integer());
      case Role::kConstant:
        add_source(node, Buffer::Kind::kConstant, writer_.plan().constant_ids.size());
        return writer_.plan().constant_ids.push_back(node.args[0].integer());
      case Role::kScalar: return add_scalar(node);
      case Role::kView: return add_view(node);
      case Role::kPointwise:
        if (chains_.is_due(node)) add_own_chain(node);
        return;
      case Role::kConcat: return add_concat(node);
      case Role::kInsert: return add_insert(node);
      case Role::kItem:
        return writer_.begin_stage(node.args[1].number().word().row(),
                                   writer_.add_view(node.operand(0).type(), place_of(node.operand(0))));
      default: return add_kernel(node);
    }
  }

  const Place& allocate(Value value, const Ints& order) {
    return set_place(value, writer_.add_buffer(value.type(), order));
  }

  // Returns the view that the caller gets.
  int64_t add_output(Value output, int64_t at) {
    const Place place = writer_.add_buffer(output.type(), {}, Buffer::Kind::kOutput, at);
    writer_.move(output.type(), place_of(output), place);
    const TensorType type = graph_.output_type(at);
    return writer_.add_view(type, {place.buffer, dense_layout(type.shape)});
  }

  void add_source(const Node& node, Buffer::Kind kind, int64_t index) {
    set_place(node.result(), writer_.add_buffer(node.result().type(), {}, kind, index));
  }

  void add_scalar(const Node& node) {
    const Value result = node.result();
    const Scalar number = as_category(node.args[0].number(), category(result.dtype()));
    if (number.is_constant())
      return add_source(node, Buffer::Kind::kLiteral, element_bits(number.bits(), result.dtype()));
    const Place& place = allocate(result, {});
    writer_.begin_step(number_step);
    writer_.add_number(number.word());
    writer_.add_tensor(result.type(), place);
  }

  // Later users get the copy too.
  void make_contiguous(Value value) {
    const Place& old = place_of(value);
    writer_.copy(value.type(), old, allocate(value, {}));
  }

  void add_view(const Node& node) {
    Place place = place_of(node.operand(0));
    if (!node.op->view->layout(node, false, place.layout)) {
      make_contiguous(node.operand(0));
      place = {place_of(node.operand(0)).buffer, dense_layout(node.result().shape())};
    }
    set_place(node.result(), place);
  }

  // Results lie in memory as their operands do, so that channels-last images stay so between layers.
  Ints chain_order(const Node& last) const {
    for (const Value input : chains_.inputs(last)) {
      const Ints order = memory_order(input.shape(), place_of(input).layout);
      if (!order.empty()) return order;
    }
    return {};
  }

  Ints order_of(Value value) const {
    return chains_.is_deferred(value.node()) ? chain_order(value.node())
                                             : memory_order(value.shape(), place_of(value).layout);
  }

  void add_views(Values values) {
    writer_.add_operand(Operand::Kind::kViews, writer_.plan().views.size(), std::ssize(values));
    for (const Value value : values) writer_.add_view(value.type(), place_of(value));
  }

  void add_chain(const Node& last, const Place& place) {
    writer_.begin_step(chain_step, true);
    writer_.add_bytes(chains_.program(last, link_loop, writer_, missing_));
    writer_.add_operand(Operand::Kind::kLoops);
    add_views(chains_.inputs(last));
    writer_.add_tensor(last.result().type(), place);
  }

  // Its result may take the place of an input, of the call's own first.
  void add_own_chain(const Node& last) {
    const Place& place = allocate(last.result(), chain_order(last));
    add_chain(last, place);
    const Dims<Value> inputs = chains_.inputs(last);
    for (const bool is_callers : {true, false}) {
      for (const Value input : inputs) {
        const auto shares = [&](Value other) { return place_of(other).buffer == place_of(input).buffer; };
        if ((input.node().op->role == Role::kInput) == is_callers && input.dtype() == last.result().dtype() &&
            std::ranges::count_if(inputs, shares) == 1)
          writer_.may_overwrite(input.type(), place_of(input), place);
      }
    }
  }

  // Fills a new buffer with `value`.
  void start_as(Value value, const Place& place) {
    if (chains_.is_deferred(value.node())) return add_chain(value.node(), place);
    writer_.move(value.type(), place_of(value), place);
  }

  void write_slice(Value content, Place place, int64_t dim, SymInt start, SymInt step) {
    SymInt& stride = place.layout.strides[dim];
    place.layout.offset = stride * start;
    stride = stride * step;
    if (chains_.is_deferred(content.node())) return add_chain(content.node(), place);
    if (!known(content.numel() == 0)) writer_.copy(content.type(), place_of(content), place);
  }

  void add_concat(const Node& node) {
    const int64_t dim = node.args[1].integer();
    Ints order;
    int64_t largest = 0;
    for (const Arg& part : node.args[0].items()) {
      const Ints own = order_of(part.tensor());
      // An input that can grow, such as a cache, will be the largest, whatever it is now.
      const SymInt length = part.tensor().size(dim);
      const bool grows = part.tensor().node().op->role == Role::kInput && !length.is_constant();
      const int64_t size = grows ? INT64_MAX : length.estimate();
      if (own.empty() || size <= largest) continue;
      order = own;
      largest = size;
    }
    const Place& place = allocate(node.result(), order);
    SymInt start = 0;
    for (const Arg& part : node.args[0].items()) {
      write_slice(part.tensor(), place, dim, start, 1);
      start = start + part.tensor().size(dim);
    }
  }

  void add_insert(const Node& node) {
    const Ints order = order_of(node.operand(0));
    const Place& place = allocate(node.result(), order.empty() ? order_of(node.operand(1)) : order);
    start_as(node.operand(0), place);
    write_slice(node.operand(1), place, node.args[2].integer(), node.args[3].size(), node.args[4].size());
  }

  static bool has_form(Value value, Form form) {
    const Layout& layout = place_of(value).layout;
    if (form == Form::kDense) return same_strides(value.shape(), layout, dense_layout(value.shape()));
    return form != Form::kRows || value.rank() == 0 || layout.strides.back().is(1) ||
           known(value.size(-1) <= 1);
  }

  void add_argument(const Arg& arg, Form form) {
    if (arg.kind() == Arg::Kind::kString) return writer_.add_bytes(arg.string());
    if (arg.kind() == Arg::Kind::kPointer) return writer_.add_object(arg.pointer());
    if (arg.is_none() || arg.kind() == Arg::Kind::kDevice) return writer_.add_operand(Operand::Kind::kNone);
    const std::span<const Arg> items = arg.flat();
    PlanDraft& plan = writer_.plan();
    const bool has_tensors = !items.empty() && items[0].kind() == Arg::Kind::kTensor;
    writer_.add_operand(has_tensors ? Operand::Kind::kViews : Operand::Kind::kNumbers,
                        has_tensors ? plan.views.size() : plan.numbers.size(), std::ssize(items));
    for (const Arg& item : items) {
      if (has_tensors) {
        writer_.add_view(item.tensor().type(), place_of(item.tensor()));
      } else {
        plan.numbers.push_back(
            (form == Form::kReal ? as_category(item.number(), Category::kFloat) : item.number()).word());
      }
    }
  }

  // An output is contiguous, and of the two it is cheaper to copy the operand.
  bool is_larger_output(Value result, Value operand) const {
    return std::ranges::any_of(graph_.outputs, [&](Value output) { return output.is(result); }) &&
           result.numel().estimate() > operand.numel().estimate();
  }

  void add_kernel(const Node& node) {
    static constexpr Kernel kAbsent;
    const auto* found = static_cast<const Kernel*>(find_entry(Entry::Kind::kKernel, node, missing_));
    const Kernel& kernel = found != nullptr ? *found : kAbsent;
    const int64_t arity = std::ssize(node.args);
    const bool updates = node.op->role == Role::kUpdate;
    for (int64_t at = updates ? 1 : 0; at < arity; ++at) {
      for (const Arg& item : node.args[at].flat()) {
        if (item.kind() == Arg::Kind::kTensor && !has_form(item.tensor(), kernel.form(at)))
          make_contiguous(item.tensor());
      }
    }
    const Value first = arity > 0 && node.args[0].kind() == Arg::Kind::kTensor ? node.operand(0) : Value();
    int64_t slot = arity;
    for (const Value result : node.results) {
      const bool is_free = slot < kMaxParams && kernel.form(slot++) == Form::kStrided;
      const bool follows = is_free && first.defined() && first.rank() == result.rank();
      if (follows && !updates && is_larger_output(result, first) && !has_form(first, Form::kDense))
        make_contiguous(first);
      allocate(result, follows ? order_of(first) : Ints());
    }
    if (updates) start_as(first, place_of(node.result()));
    writer_.begin_step(kernel.run, kernel.takes_scratch);
    for (int64_t at = 0; at < arity; ++at)
      add_argument(updates && at == 0 ? node.result() : node.args[at], kernel.form(at));
    for (const Value result : node.results) add_argument(result, Form::kStrided);
  }

  // One input's new content may be a view of another input, so all are set aside before any is written.
  void add_writes() {
    const std::span<Place> aside = places_.array<Place>(graph_.writes.size());
    for (const bool set_aside : {true, false}) {
      for (size_t at = 0; at < aside.size(); ++at) {
        const auto [input, content] = graph_.writes[at];
        if (content.is(input)) continue;
        if (set_aside) start_as(content, aside[at] = writer_.add_buffer(input.type()));
        if (!set_aside) writer_.write_back(input.type(), aside[at], place_of(input));
      }
    }
  }

  Graph& graph_;
  std::string& missing_;
  Chains chains_;
  PlanWriter writer_;
  Region places_;
};

}  // namespace

std::unique_ptr<HeapPlan> make_plan(Graph& graph, std::string& missing) {
  return Planner(graph, missing).run();
}

}  // namespace taper

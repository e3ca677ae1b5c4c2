// Lowers each body of a branch or a loop to a Plan of its own, and the node to a step that runs those.
#include <algorithm>
#include <bit>

#include "graph/implement.h"
#include "graph/sources.h"
#include "lower/lower.h"
#include "ops/control_flow.h"
#include "runtime/body_runner.h"

namespace taper {
namespace {

// What Graph::owned points to.
using BodyPlans = std::vector<std::unique_ptr<HeapPlan>>;

void run_flow_rule(const Ints& /*flow*/, const LinkedPlan* /*first*/, const LinkedPlan* /*second*/,
                   Values /*operands*/, std::span<const SymInt> /*symbols*/) {}

// Leaves the plan only the checks that its body made. Those that no stage of its own decides are made on
// entry.
void keep_own_checks(Plan& plan, std::span<const Assumption> own) {
  int64_t kept = 0;
  for (Check check : plan.checks) {
    if (kept == std::ssize(own) || !check.condition.is(own[kept].condition)) continue;
    if (std::ranges::find(plan.stages, check.known_after, &Stage::symbol) == plan.stages.end())
      check.known_after = -1;
    plan.checks[kept++] = check;
  }
  plan.checks.count = kept;
}

}  // namespace

// Its results are those of the node that it replaces.
extern constexpr Operator kRunFlow =
    def<"taper::run_flow(int[] flow, Any first, Any second, Tensor[] operands, SymInt[] symbols) -> ()",
        run_flow_rule>(Role::kEffect);
// Every tensor is Form::kDense.
extern constexpr Kernel kRunFlowKernel = {code_for(kRunFlow, Entry::Kind::kKernel, std::nullopt), flow_step,
                                          0xaaaaaaaaaaaaaaaa};

namespace {

// Computes a constant of the outer graph again in the current one, where it is folded and packed as any
// other.
Value copied_constant(Value value) {
  std::vector<const Node*> needed = {&value.node()};
  Index seen;
  for (size_t at = 0; at < needed.size(); ++at) {
    needed[at]->for_each_operand([&](const Arg& operand) {
      const Node& node = operand.tensor().node();
      if (seen.insert(as_key({&node.position, 1}), std::ssize(needed)) == std::ssize(needed))
        needed.push_back(&node);
    });
  }
  std::ranges::sort(needed, {}, &Node::position);
  for (const Node* node : needed) copy_node(*node);
  return copy_of(value);
}

class FlowLowering {
 public:
  FlowLowering(const Node& node, Flow::Kind kind)
      : node_(node), slots_(node.args[0].items().size(), kInlined) {
    flow_.kind = kind;
    flow_.results = std::ssize(node.results);
  }

  const Body& body(int64_t arg) const { return *static_cast<const Body*>(node_.args[arg].pointer()); }

  // These three come first, in this order.
  void pass(Value operand) { passed_.push_back(operand); }

  void carry(const Body& step) {
    for (const Graph::Write& write : step.writes) {
      const int64_t at = write.input.node().args[0].integer();
      slots_[at] = flow_.carried++;
      pass(operand(at));
    }
  }

  void slice(int64_t count) {
    flow_.sliced = count;
    for (int64_t at = 0; at < count; ++at) give_slot(at);
  }

  // The first outputs go to the results that are not carried, if `gives_results`.
  void lower_part(const Body& body, bool gives_results) {
    for (int64_t at = 0; at < std::ssize(slots_); ++at) {
      if (slots_[at] == kInlined && !operand(at).node().constant) give_slot(at);
    }
    first_row_ = std::max(first_row_, body.first_row);
    std::vector<TensorType> constant_types;
    std::shared_ptr<const void>& owned = Tracer::current().graph().owned;
    if (owned == nullptr) owned = std::make_shared<BodyPlans>();
    auto& plans = *static_cast<BodyPlans*>(const_cast<void*>(owned.get()));
    HeapPlan& part = *plans.emplace_back(plan_of(body, constant_types));
    parts_[parts_[0] == nullptr ? 0 : 1] = &part;
    Plan& plan = part.edit();
    Tracer::current().set_origin(node_.origin);
    const int64_t direct = gives_results ? flow_.results - flow_.carried : 0;
    for (Buffer& buffer : plan.buffers) {
      if (buffer.kind == Buffer::Kind::kConstant) {
        buffer = {Buffer::Kind::kInput, flow_.results + std::ssize(passed_) + buffer.index};
      } else if (buffer.kind == Buffer::Kind::kOutput && buffer.index < direct) {
        buffer = {Buffer::Kind::kInput, flow_.carried + buffer.index};
      } else if (buffer.kind == Buffer::Kind::kOutput) {
        buffer.kind = Buffer::Kind::kArena;
        buffer.index = 0;
        buffer.last_step = INT64_MAX;
      }
    }
    for (size_t at = 0; at < constant_types.size(); ++at)
      pass(source(kConstant, part.constant_ids[at], constant_types[at]));
    plan.outputs.offset += direct * static_cast<int64_t>(sizeof(int64_t));
    plan.outputs.count -= direct;
  }

  Arg finish() {
    Tracer& tracer = Tracer::current();
    std::vector<SymInt> symbols;
    for (int64_t row = 0; row < first_row_; ++row) {
      if (Symbols::current().table()[row].op == ExprOp::kSymbol) symbols.push_back(SymInt::of_row(row));
    }
    flow_.state = tracer.graph().body_state_bytes;
    tracer.graph().body_state_bytes +=
        flow_state_bytes(*parts_[0], parts_[1], flow_.results + std::ssize(passed_));
    const auto numbers = std::bit_cast<std::array<int64_t, sizeof(Flow) / sizeof(int64_t)>>(flow_);
    const Arg results = Arg::list(node_.results.size());
    for (size_t at = 0; at < node_.results.size(); ++at)
      results.items()[at] = tracer.make_value(node_.results[at].type());
    tracer.add(kRunFlow,
               {{std::span<const int64_t>(numbers), Arg::pointing_to(parts_[0]), Arg::pointing_to(parts_[1]),
                 passed_, std::span<const SymInt>(symbols)}},
               results.items());
    return results;
  }

 private:
  static constexpr int64_t kInlined = -1;

  Value operand(int64_t at) const { return node_.args[0].items()[at].tensor(); }

  void give_slot(int64_t at) {
    slots_[at] = flow_.results + std::ssize(passed_);
    pass(operand(at));
  }

  std::unique_ptr<HeapPlan> plan_of(const Body& body, std::vector<TensorType>& constant_types) const {
    const BodyScope scope;
    Graph& graph = Tracer::current().graph();
    graph.is_body = true;
    std::vector<Value> inputs(slots_.size());
    for (int64_t at = 0; at < std::ssize(slots_); ++at)
      inputs[at] = slots_[at] == kInlined ? copied_constant(operand(at))
                                          : source(kInput, slots_[at], body.inputs[at].type());
    copy_body(body, inputs);
    for (const Value output : body.outputs) graph.outputs.push_back(copy_of(output));
    for (const Graph::Write& write : body.writes)
      graph.writes.push_back({copy_of(write.input), copy_of(write.content)});
    std::unique_ptr<HeapPlan> plan = lower(current_constants());
    for (const Node* node : graph.nodes) {
      if (node->op->role == Role::kConstant) constant_types.push_back(node->result().type());
    }
    keep_own_checks(plan->edit(), scope.checks());
    return plan;
  }

  const Node& node_;
  Flow flow_;
  std::vector<int64_t> slots_;  // for each operand, its place among the inputs of the bodies' plans
  std::vector<Value> passed_;
  std::array<const LinkedPlan*, 2> parts_{};
  int64_t first_row_ = 0;
};

Arg lower_cond(const Node& node) {
  FlowLowering lowering(node, Flow::Kind::kCond);
  lowering.pass(node.operand(3));
  lowering.lower_part(lowering.body(1), true);
  lowering.lower_part(lowering.body(2), true);
  return lowering.finish();
}

Arg lower_while(const Node& node) {
  FlowLowering lowering(node, Flow::Kind::kWhile);
  lowering.carry(lowering.body(2));
  lowering.lower_part(lowering.body(1), false);
  lowering.lower_part(lowering.body(2), false);
  return lowering.finish();
}

Arg lower_scan(const Node& node) {
  FlowLowering lowering(node, Flow::Kind::kScan);
  lowering.carry(lowering.body(1));
  lowering.slice(node.args[2].integer());
  lowering.lower_part(lowering.body(1), true);
  return lowering.finish();
}

}  // namespace

extern constexpr Rewrite kLowerCond = {{Entry::Kind::kPacking, std::nullopt, &kCond}, lower_cond};
extern constexpr Rewrite kLowerWhile = {{Entry::Kind::kPacking, std::nullopt, &kWhile}, lower_while};
extern constexpr Rewrite kLowerScan = {{Entry::Kind::kPacking, std::nullopt, &kScan}, lower_scan};
extern constexpr Kernel kBranchOutputKernel = {code_for(kBranchOutput, Entry::Kind::kKernel, std::nullopt),
                                               branch_output_step, 0};

}  // namespace taper

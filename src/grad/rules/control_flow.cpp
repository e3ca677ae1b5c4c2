// The gradient of cond is another cond, whose branches run the original ones again and then backwards.
#include "ops/control_flow.h"

#include "grad/reverse.h"
#include "grad/rule.h"
#include "graph/body.h"
#include "ops/ops.h"

namespace taper {
namespace {

const Body& branch_of(const Node& node, int64_t at) {
  return *static_cast<const Body*>(node.args[at].pointer());
}

// A second run would draw other random numbers.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the file's subgraphs nest
bool can_run_again(const Body& body) {
  for (const Node* node : body.nodes) {
    if (node->op->role != Role::kEffect) continue;
    if (node->op != &kCond || !can_run_again(branch_of(*node, 1)) || !can_run_again(branch_of(*node, 2)))
      return false;
  }
  return true;
}

// `operands` are the node's, and then the gradient of each result that has one.
const Body& backward_branch(const Backward& b, const Body& branch, Values operands) {
  BodyScope scope;
  std::vector<Value> inputs;
  std::vector<Value> sources;
  for (const Value input : branch.inputs) {
    const bool wanted = b.wants(operands[inputs.size()]);
    inputs.push_back(scope.add_input(input.type()));
    if (wanted) sources.push_back(inputs.back());
  }
  copy_body(branch, inputs);
  std::vector<Value> outputs;
  std::vector<Value> cotangents;
  for (int64_t at = 0; at < std::ssize(b.node().results); ++at) {
    if (!b.has_gradient(at)) continue;
    outputs.push_back(copy_of(branch.outputs[at]));
    // Where the branches' sizes differ, the result has this one's whenever this one runs.
    cotangents.push_back(scope.add_input(outputs.back().type()));
  }
  std::vector<Value> gradients = differentiate(outputs, cotangents, sources);
  for (size_t at = 0; at < sources.size(); ++at) {
    if (!gradients[at].defined()) gradients[at] = full_like(sources[at], 0);
  }
  Tracer::current().graph().outputs = gradients;
  return scope.finish();
}

void cond_gradient(const Backward& b) {
  std::vector<Value> operands;
  std::vector<Value> wanted;
  for (const Arg& operand : b.arg(0).items()) {
    operands.push_back(operand.tensor());
    if (b.wants(operands.back())) wanted.push_back(operands.back());
  }
  if (!can_run_again(branch_of(b.node(), 1)) || !can_run_again(branch_of(b.node(), 2))) return b.lack(0);
  for (int64_t at = 0; at < std::ssize(b.node().results); ++at) {
    if (b.has_gradient(at)) operands.push_back(b.gradient(at));
  }
  const Body& if_true = backward_branch(b, branch_of(b.node(), 1), operands);
  const Body& if_false = backward_branch(b, branch_of(b.node(), 2), operands);
  const Values gradients = cond(b.operand(3), if_true, if_false, operands);
  for (size_t at = 0; at < wanted.size(); ++at) b.give(wanted[at], gradients[at]);
}

}  // namespace

extern constexpr Gradient kCondGradient = rule(kCond, cond_gradient);

}  // namespace taper

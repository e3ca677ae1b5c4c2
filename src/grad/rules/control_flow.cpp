// The gradient of cond is another cond, whose branches run the original ones again and then backwards. That
// of scan is another scan, which does the same with each step, from the last.
#include "ops/control_flow.h"

#include <map>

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
    const int64_t bodies = node->op == &kScan ? 1 : node->op == &kCond ? 2 : 0;
    if (bodies == 0 || !can_run_again(branch_of(*node, 1)) ||
        (bodies == 2 && !can_run_again(branch_of(*node, 2))))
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

class ScanGradient {
 public:
  explicit ScanGradient(const Backward& b)
      : b_(b), step_(branch_of(b.node(), 1)), sliced_(b.arg(2).integer()) {
    for (const Arg& operand : b.arg(0).items()) operands_.push_back(operand.tensor());
    written_.resize(operands_.size(), -1);
    for (int64_t write = 0; write < std::ssize(step_.writes); ++write) {
      for (size_t at = 0; at < operands_.size(); ++at) {
        if (step_.inputs[at].is(step_.writes[write].input)) written_[at] = write;
      }
    }
  }

  void give() {
    const Values carries = each_carry();
    const size_t writes = step_.writes.size();
    for (size_t at = 0; at < operands_.size(); ++at) {
      if (is_sliced(at) || written_[at] >= 0)
        add_operand(flip(is_sliced(at) ? operands_[at] : carries[written_[at]], 0), places_[at]);
    }
    for (size_t at = 0; at < step_.outputs.size(); ++at) {
      const auto result = static_cast<int64_t>(writes + at);
      if (b_.has_gradient(result)) add_operand(flip(b_.gradient(result), 0), cotangent_places_[at]);
    }
    const int64_t sliced = std::ssize(reversed_);
    std::vector<size_t> sources;
    for (size_t at = 0; at < operands_.size(); ++at) {
      const bool is_carried = written_[at] >= 0;
      if (!is_sliced(at) && !is_carried) add_operand(operands_[at], places_[at]);
      if (is_carried ? !is_float(operands_[at].dtype()) : !b_.wants(operands_[at])) continue;
      sources.push_back(at);
      if (!is_sliced(at))
        add_operand(is_carried ? b_.gradient(written_[at]) : full_like(operands_[at], 0), sum_places_[at]);
    }
    const Values results = scan(backward_step(sources, sliced), reversed_, sliced);
    const Value* carried = results.data();
    const Value* stacked = carried + sum_places_.size();
    for (const size_t at : sources) b_.give(operands_[at], is_sliced(at) ? flip(*stacked++, 0) : *carried++);
  }

 private:
  bool is_sliced(size_t operand) const { return static_cast<int64_t>(operand) < sliced_; }

  void add_operand(Value value, size_t& place) {
    place = reversed_.size();
    reversed_.push_back(value);
  }

  // What each step started from, stacked.
  Values each_carry() const {
    if (step_.writes.empty()) return {};
    const Body* keeping = nullptr;
    {
      BodyScope scope;
      std::vector<Value> inputs;
      for (const Value input : step_.inputs) inputs.push_back(scope.add_input(input.type()));
      copy_body(step_, inputs);
      for (const Graph::Write& write : step_.writes) {
        Tracer::current().graph().outputs.push_back(copy_of(write.input));
        Tracer::current().graph().writes.push_back({copy_of(write.input), copy_of(write.content)});
      }
      keeping = &scope.finish();
    }
    return scan(*keeping, operands_, sliced_).last(step_.writes.size());
  }

  const Body& backward_step(std::span<const size_t> sources, int64_t sliced) const {
    BodyScope scope;
    std::vector<Value> inputs;
    for (const Value operand : reversed_) {
      TensorType type = operand.type();
      if (std::ssize(inputs) < sliced) type.shape.erase(0);
      inputs.push_back(scope.add_input(type));
    }
    std::vector<Value> own;
    for (const auto& [operand, place] : places_) own.push_back(inputs[place]);
    copy_body(step_, own);
    std::vector<Value> outputs;
    std::vector<Value> cotangents;
    for (const auto& [output, place] : cotangent_places_) {
      outputs.push_back(copy_of(step_.outputs[output]));
      cotangents.push_back(inputs[place]);
    }
    std::vector<Value> wanted;
    for (const size_t at : sources) {
      wanted.push_back(own[at]);
      if (written_[at] < 0) continue;
      outputs.push_back(copy_of(step_.writes[written_[at]].content));
      cotangents.push_back(inputs[sum_places_.at(at)]);
    }
    const std::vector<Value> gradients = differentiate(outputs, cotangents, wanted);
    Graph& graph = Tracer::current().graph();
    for (size_t source = 0; source < sources.size(); ++source) {
      const size_t at = sources[source];
      const Value gradient = gradients[source].defined() ? gradients[source] : full_like(own[at], 0);
      if (is_sliced(at)) {
        graph.outputs.push_back(gradient);
      } else {
        const Value sum = inputs[sum_places_.at(at)];
        graph.writes.push_back({sum, written_[at] >= 0 ? gradient : sum + gradient});
      }
    }
    return scope.finish();
  }

  const Backward& b_;
  const Body& step_;
  int64_t sliced_;
  std::vector<Value> operands_;
  std::vector<int64_t> written_;  // for each operand, its place among the step's writes, or -1

  // The operands of the reverse scan, and where among them lie each of the first one's operands, the gradient
  // of each of its outputs, and that of each operand that is not sliced.
  std::vector<Value> reversed_;
  std::map<size_t, size_t> places_;
  std::map<size_t, size_t> cotangent_places_;
  std::map<size_t, size_t> sum_places_;
};

void scan_gradient(const Backward& b) {
  can_run_again(branch_of(b.node(), 1)) ? ScanGradient(b).give() : b.lack(0);
}

}  // namespace

extern constexpr Gradient kScanGradient = rule(kScan, scan_gradient);
extern constexpr Gradient kCondGradient = rule(kCond, cond_gradient);

}  // namespace taper

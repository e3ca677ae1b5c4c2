#include "grad/reverse.h"

#include <utility>

#include "core/fail.h"
#include "grad/rule.h"
#include "grad/slices.h"
#include "ops/ops.h"

namespace taper {

class ReversePass {
 public:
  std::vector<Value> run(Values outputs, Values cotangents, Values sources) {
    Tracer& tracer = Tracer::current();
    const std::vector<Node*> nodes = tracer.graph().nodes;
    for (const Node* node : nodes) {
      for (const Value result : node->results) result->note.gradient_sum = 0;
    }
    for (const Value source : sources) activate(source);
    for (const Node* node : nodes) spread_activity(*node);

    for (size_t at = 0; at < outputs.size(); ++at) {
      if (cotangents[at].defined()) add(outputs[at], cotangents[at]);
    }
    for (size_t at = nodes.size(); at-- > 0;) {
      tracer.set_origin(nodes[at]->origin);
      try {
        visit(*nodes[at]);
      } catch (const Error& error) {
        fail("{}\n  in the gradient of {}", error.what(), *nodes[at]->origin);
      }
    }
    if (!missing_.empty()) fail("this build of taper lacks gradients that the model needs:{}", missing_);
    std::vector<Value> gradients(sources.size());
    for (size_t at = 0; at < sources.size(); ++at) gradients[at] = total(sources[at]);
    return gradients;
  }

  static bool is_active(Value value) { return value.defined() && value->note.gradient_sum != 0; }

  void add(Value value, Value gradient) {
    if (!is_active(value)) return;
    accumulate(sums_[value->note.gradient_sum].whole,
               cast(unbroadcast(gradient, value.shape()), value.dtype()));
  }

  void add_slice(Value value, const SliceGradient& slice) {
    if (is_active(value)) sums_[value->note.gradient_sum].slices.push_back(slice);
  }

  Value total(Value value) {
    if (!is_active(value)) return {};
    std::vector<SliceGradient> slices = std::move(sums_[value->note.gradient_sum].slices);
    if (!slices.empty()) add(value, join_slices(value, slices));
    return sums_[value->note.gradient_sum].whole;
  }

  void pass_to_expansion(const Node& node) {
    for (size_t at = 0; at < node.expansion.size(); ++at) {
      const Value gradient = total(node.results[at]);
      if (gradient.defined()) add(node.expansion[at], gradient);
    }
  }

  // The operand gets a gradient all the same, so that the pass goes on to find what else is missing.
  void report_missing(const Node& node, Value operand) {
    if (!is_active(operand)) return;
    const std::string line = text("\n  {}, ", node.op->name());
    if (missing_.find(line) == std::string::npos) append(missing_, "{}for {}", line, *node.origin);
    add(operand, operand);
  }

 private:
  struct Sum {
    Value whole;
    std::vector<SliceGradient> slices;
  };

  static Value unbroadcast(Value gradient, const Shape& shape) {
    const int64_t added = gradient.rank() - shape.size();
    Ints dims;
    for (int64_t dim = 0; dim < gradient.rank() && added >= 0; ++dim) {
      const SymInt size = dim < added ? 1 : shape[dim - added];
      if (!gradient.size(dim).is(size) && known(size == 1)) dims.push_back(dim);
    }
    return reshape(dims.empty() ? gradient : sum(gradient, dims, true), shape);
  }

  void activate(Value value) {
    if (!value.defined() || !is_float(value.dtype()) || is_active(value)) return;
    value->note.gradient_sum = std::ssize(sums_);
    sums_.emplace_back();
  }

  void spread_activity(const Node& node) {
    if (node.op->name() == "taper::cond") last_cond_ = &node;
    if (!has_active_operand(is_branch_output(node) ? *last_cond_ : node)) return;
    for (const Value result : node.results) activate(result);
  }

  // It has no operands, but depends on those of the last cond. The name spares linking that operator.
  static bool is_branch_output(const Node& node) { return node.op->name() == "taper::branch_output"; }

  static bool has_active_operand(const Node& node) {
    bool active = false;
    node.for_each_operand([&](const Arg& operand) { active = active || is_active(operand.tensor()); });
    return active;
  }

  void visit(const Node& node) {
    bool reached = false;
    for (const Value result : node.results) reached = total(result).defined() || reached;
    if (reached && is_branch_output(node)) return report_missing(node, node.result());
    if (!reached || !has_active_operand(node)) return;
    const Entry* const entry =
        Tracer::current().catalog().find(Entry::Kind::kGradient, *node.op, node.dtype(), node.result_dtype());
    if (entry != nullptr) return static_cast<const Gradient*>(entry)->apply({*this, node});
    if (!node.expansion.empty()) return pass_to_expansion(node);
    node.for_each_operand([&](const Arg& operand) { report_missing(node, operand.tensor()); });
  }

  std::vector<Sum> sums_{1};
  const Node* last_cond_ = nullptr;
  std::string missing_;
};

Value Backward::operand(int64_t at) const {
  return arg(at).kind() == Arg::Kind::kNumber ? Value(arg(at).number()) : arg(at).tensor();
}

Value Backward::gradient(int64_t at) const {
  return has_gradient(at) ? pass_.total(result(at)) : full_like(result(at), 0);
}

bool Backward::has_gradient(int64_t at) const { return pass_.total(result(at)).defined(); }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): only a rule may ask
bool Backward::wants(Value value) const { return ReversePass::is_active(value); }

void Backward::give(Value value, Value gradient) const { pass_.add(value, gradient); }

void Backward::give_slice(Value gradient, int64_t dim, SymInt start, SymInt step) const {
  pass_.add_slice(operand(), {gradient, dim, start, step});
}

void Backward::decline() const { pass_.pass_to_expansion(node_); }

void Backward::lack(int64_t at) const {
  for (const Arg& item : arg(at).flat()) pass_.report_missing(node_, item.tensor());
}

void accumulate(Value& total, Value term) {
  if (term.defined()) total = total.defined() ? total + term : term;
}

std::vector<Value> differentiate(Values outputs, Values cotangents, Values sources) {
  return ReversePass().run(outputs, cotangents, sources);
}

}  // namespace taper

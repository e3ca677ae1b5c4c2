// From a product with many columns to a number for each row, every step keeps to its own row. So some rows of
// that number can be had from those rows of the product's operand.
#include "train/wide_losses.h"

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "grad/reverse.h"
#include "graph/changed_args.h"
#include "lower/rebuild.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"
#include "ops/quantized/straight_through.h"
#include "ops/reductions/softmax.h"

namespace taper {

extern const Operator kDetach;

namespace {

constexpr int64_t kPieceElements = 1 << 23;
constexpr int64_t kMostPieces = 256;
constexpr int kMostSteps = 48;

bool reduces_rows(const Node& node) {
  if (node.op != &kGather && node.op != &kSum && node.op != &kAmax && node.op != &kAmin) return false;
  return node.result().rank() == 2 && node.result().size(1).is(1) && node.operand(0).rank() == 2 &&
         node.operand(0).size(0).is(node.result().size(0)) && !node.result().size(0).is(1);
}

bool keeps_rows(const Node& node) {
  if (node.op == &kLogSoftmax || node.op->role == Role::kPointwise) return true;
  if (node.op == &kSlice) return node.args[1].integer() < node.result().rank() - 1;
  return node.op == &kReshape && node.result().rank() > 0 &&
         node.operand(0).size(-1).is(node.result().size(-1));
}

class WideLosses {
 public:
  WideLosses(Values sources, int64_t piece_elements) : piece_elements_(piece_elements) {
    for (const Value source : sources) {
      if (source.defined()) trained_.insert(&source.node());
    }
  }

  std::vector<Node*> run() {
    for (Node* node : take_nodes()) {
      enter(*node);
      for (Value& part : node->expansion) part = follow(part);
      const Wide wide = note(*node);
      const int64_t pieces = wide.has_softmax && reduces_rows(*node) ? pieces_of(node->operand(0)) : 1;
      keep(*node);
      if (pieces == 1) continue;
      const Value whole = in_pieces(*node, pieces);
      if (trained_.contains(node)) trained_.insert(&whole.node());
      replace(*node, whole);
    }
    follow_results();
    return std::move(again_);
  }

 private:
  struct Wide {
    int steps = 0;  // from the product, and 0 for what does not come from one
    bool has_softmax = false;
  };

  // From a tensor with the leading dimensions of some value to a piece's rows of it, as a matrix.
  using Pick = std::function<Value(Value)>;

  Wide note(const Node& node) {
    Wide wide;
    node.for_each_operand([&](const Arg& operand) {
      const Node* const maker = &operand.tensor().node();
      if (trained_.contains(maker)) trained_.insert(&node);
      if (const auto found = wide_.find(maker); found != wide_.end())
        wide = {std::max(wide.steps, found->second.steps + 1), wide.has_softmax || found->second.has_softmax};
    });
    if (node.op == &kDense && known(node.result().size(1) >= kManyClasses)) {
      wide_[&node] = {1, false};
    } else if (wide.steps > 0 && wide.steps < kMostSteps && keeps_rows(node)) {
      wide_[&node] = {wide.steps, wide.has_softmax || node.op == &kLogSoftmax};
    }
    return wide;
  }

  // Each doubling is a plan of its own.
  int64_t pieces_of(Value rows) const {
    int64_t pieces = 1;
    while (pieces < kMostPieces && decided_true(rows.numel() > pieces * piece_elements_) &&
           decided_true(rows.size(0) >= 2 * pieces))
      pieces *= 2;
    return pieces;
  }

  Value in_pieces(const Node& reduction, int64_t pieces) {
    const SymInt rows = reduction.result().size(0);
    const std::vector<Node*>& nodes = Tracer::current().graph().nodes;
    std::vector<Value> parts;
    for (int64_t piece = 0; piece < pieces; ++piece) {
      const SymInt start = rows * piece / pieces;
      count_ = rows * (piece + 1) / pieces - start;
      trained_rows_.clear();
      trains_weights_ = false;
      const size_t first_node = nodes.size();
      const Pick pick = [&](Value x) { return slice(x, 0, start, count_); };
      const Value part = again_on_rows(reduction, pick);
      for (size_t at = first_node; trains_weights_ && at < nodes.size(); ++at) {
        if (!nodes[at]->results.empty() && nodes[at]->result().rank() == 2 &&
            known(nodes[at]->result().size(1) >= kManyClasses))
          again_.push_back(nodes[at]);
      }
      parts.push_back(trains_weights_ || !is_float(part.dtype()) ? part : with_slopes(part));
    }
    return concat(parts, 0);
  }

  // Each row's gradient is a multiple of its slopes, which are best found while the logits are there.
  Value with_slopes(Value part) {
    if (trained_rows_.empty()) return part;
    const Value ones = full_like(part, 1);
    const std::vector<Value> slopes = differentiate({&part, 1}, {&ones, 1}, trained_rows_);
    Value tangent;
    for (size_t at = 0; at < slopes.size(); ++at) {
      if (slopes[at].defined())
        accumulate(tangent,
                   cast(sum(trained_rows_[at] * call(kDetach, {slopes[at]}), {1}, true), part.dtype()));
    }
    return tangent.defined() ? straight_through(part, tangent) : part;
  }

  // NOLINTBEGIN(misc-no-recursion): up to kMostSteps deep
  Value again_on_rows(const Node& node, const Pick& pick) {
    return call_boxed(*node.op, changed_args(node, [&](Value operand) { return rows_of(operand, pick); }))
        .tensor();
  }

  Value rows_of(Value x, const Pick& pick) {
    const Node& node = x.node();
    const bool is_trained = trained_.contains(&node);
    if (node.op == &kExpand &&
        (node.operand(0).rank() == 0 || node.operand(0).numel().is(node.operand(0).size(-1)))) {
      trains_weights_ = trains_weights_ || (is_trained && is_float(x.dtype()));
      return broadcast_to(reshape(node.operand(0), {1, -1}), {count_, x.size(-1)});
    }
    // A value that is used again and again would be computed as often.
    if (!wide_.contains(&node) || ++visits_ > kMostPieces * kMostSteps * 16) return picked(x, pick);
    if (node.op == &kDense) {
      trains_weights_ = trains_weights_ || trained_.contains(&node.operand(1).node());
      return call(kDense, {picked(node.operand(0), pick), node.operand(1)});
    }
    if (node.op->role != Role::kView) return again_on_rows(node, pick);
    return rows_of(node.operand(0), [&](Value other) {
      return pick(node.op == &kSlice ? replay(node, other)
                                     : reshape(other, x.shape().with(x.rank() - 1, other.size(-1))));
    });
  }
  // NOLINTEND(misc-no-recursion)

  Value picked(Value x, const Pick& pick) {
    const Value rows = pick(x);
    if (trained_.contains(&x.node()) && is_float(x.dtype())) trained_rows_.push_back(rows);
    return rows;
  }

  int64_t piece_elements_;
  std::unordered_set<const Node*> trained_;  // those that depend on a source
  std::unordered_map<const Node*, Wide> wide_;
  std::vector<Node*> again_;
  int64_t visits_ = 0;

  // Of the piece at hand.
  SymInt count_ = 0;
  std::vector<Value> trained_rows_;
  bool trains_weights_ = false;
};

}  // namespace

std::vector<Node*> split_wide_losses(Values sources, bool is_short_of_memory) {
  return WideLosses(sources, is_short_of_memory ? kPieceElements / 2 : kPieceElements).run();
}

}  // namespace taper

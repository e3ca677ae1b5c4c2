// detach() and torch.no_grad(). Inference needs no trace of them, so these definitions take the place of the
// plain ones only where gradients are taken.
#include "core/fail.h"
#include "fake/fake_pass.h"
#include "grad/rule.h"
#include "graph/define.h"
#include "ops/elementwise/pointwise.h"
#include "ops/linalg/linalg.h"
#include "ops/quantized/straight_through.h"
#include "ops/vision/regions.h"

namespace taper {

extern const Operator kOrder, kOrderRows, kRunningExtreme, kSearchSorted, kSurvivingBoxes;

extern constexpr Gradient kStraightThroughGradient =
    rule(kStraightThrough, [](const Backward& b) { b.give(1, b.gradient()); });

namespace {

// Autograd does not see a write: the tensor has new numbers, and its gradient goes where it went before.
constexpr ViewRules kDetachRules{
    [](const Node& /*node*/, bool /*exact*/, Layout& /*layout*/) { return true; },
    [](const Node& /*node*/, Value operand, Value content) { return straight_through(content, operand); }};

}  // namespace

extern constexpr Operator kDetach = def<"taper::detach(Tensor x) -> Tensor", unary_type>(kDetachRules);
extern constexpr Gradient kDetachGradient = rule(kDetach, give_nothing);

// These give positions. No gradient reaches them, and the rules say so for `taper ops`.
extern constexpr Gradient kOrderGradient = rule(kOrder, give_nothing);
extern constexpr Gradient kOrderRowsGradient = rule(kOrderRows, give_nothing);
extern constexpr Gradient kPivotOrderGradient = rule(kPivotOrder, give_nothing);
extern constexpr Gradient kRunningExtremeGradient = rule(kRunningExtreme, give_nothing);
extern constexpr Gradient kSearchSortedGradient = rule(kSearchSorted, give_nothing);
extern constexpr Gradient kBinArgmaxGradient = rule(kBinArgmax, give_nothing);
extern constexpr Gradient kSurvivingBoxesGradient = rule(kSurvivingBoxes, give_nothing);

namespace {

Value detached(Value x) { return is_float(x.dtype()) ? call(kDetach, {x}) : x; }

// The node's arguments are whether gradients are on, the body, and the body's operands.
void run_with_grad_mode() {
  FakePass& pass = FakePass::current();
  const std::span<const ExportedArg> args = pass.node().inputs;
  if (args.size() < 2 || args[1].kind != ExportedArg::Kind::kGraph) fail("the region has no body");
  const Variables operands = pass.variables(args.subspan(2));
  if (args[0].integer != 0) return pass.define_outputs(pass.trace(*args[1].graph, operands));

  // The body works on detached views, through which its writes reach the operands unseen.
  const auto detach = [&](Variable* variable) {
    const Arg value = pass.read(*variable);
    if (value.kind() != Arg::Kind::kTensor) return variable;
    Variable* const view = variable->make_view(detached(value.tensor()));
    view->recorded = variable->recorded;
    return view;
  };
  const Variables views = Tracer::current().region().array<Variable*>(operands.size());
  std::ranges::transform(operands, views.begin(), detach);
  const Variables results = pass.trace(*args[1].graph, views);
  // An operand that was written in place comes back as itself.
  for (Variable*& result : results) {
    const auto view = std::ranges::find(views, result);
    if (view != views.end()) result = operands[view - views.begin()];
  }
  pass.define_outputs(results);
}

}  // namespace

extern constexpr Operator kAtenDetachForGradients =
    def<"aten::detach(Tensor(a) self) -> Tensor(a)", detached>();
extern constexpr Operator kGradModeForGradients =
    def<"higher_order::wrap_with_set_grad_enabled() -> ()", run_with_grad_mode>();

}  // namespace taper

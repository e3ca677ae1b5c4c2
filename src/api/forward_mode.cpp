// torch.func.jvp and torch.autograd.forward_ad. A gradient is linear in its cotangent, so the gradient of
// that, with respect to the cotangent, is the derivative along a tangent. The gradient rules thus serve both
// modes.
#include <memory>
#include <vector>

#include "api/registry.h"
#include "fake/fake_pass.h"
#include "fake/transforms.h"
#include "formats/strings.h"
#include "grad/reverse.h"
#include "ops/ops.h"

namespace taper {
namespace {

constexpr const char* kLevelStarts = "_jvp_increment_nesting _enter_dual_level ";
constexpr const char* kLevelEnds = "_jvp_decrement_nesting _exit_dual_level ";

// From here on the model is traced as for training, where composites keep their own gradients.
void use_gradient_rules() {
  Tracer& tracer = Tracer::current();
  const Catalog& plain = tracer.catalog();
  if (linked_gradients().empty()) fail("this build of taper lacks gradients, which jvp needs");
  if (std::ranges::find(plain.entries(), linked_gradients()[0]) != plain.entries().end()) return;
  tracer.use_catalog(std::make_shared<const Catalog>(with_gradients(plain.entries()), plain.modes()));
}

// A new value, since the function may also use the primal as a constant.
Value make_dual(Value primal, Value tangent, int64_t /*level*/) {
  require_same_shape(primal.shape(), tangent.shape());
  use_gradient_rules();
  return rounded(primal);
}

// The dual tensors that the innermost level has made, and their tangents.
void find_duals(std::vector<Value>& duals, std::vector<Value>& tangents) {
  FakePass& pass = FakePass::current();
  const std::span<const ExportedNode> nodes = transformed_nodes(kLevelStarts, kLevelEnds);
  int64_t depth = 0;
  for (const ExportedNode& node : nodes) {
    const std::string_view step = transform_step(node);
    if (&node != nodes.data() && find_word(kLevelStarts, step) >= 0) ++depth;
    if (find_word(kLevelEnds, step) >= 0) --depth;
    if (depth != 0 || step != "_make_dual" || node.inputs.size() < 2 || node.outputs.size() != 1) continue;
    for (const ExportedArg* arg : {node.outputs.data(), &node.inputs[1]}) {
      Variable& variable = pass.variable(*arg);
      if (pass.read(variable).kind() != Arg::Kind::kTensor) fail("a dual is not made of tensors");
      if (variable.may_be_written() && arg == node.outputs.data())
        fail("jvp's function cannot write to its arguments");
      (arg == node.outputs.data() ? duals : tangents).push_back(pass.read(variable).tensor());
    }
  }
}

std::array<Value, 2> unpack_dual(Value x, int64_t /*level*/) {
  std::vector<Value> duals;
  std::vector<Value> tangents;
  find_duals(duals, tangents);
  const Value cotangent = rounded(full_like(x, 1));
  const std::vector<Value> gradients = differentiate({&x, 1}, {&cotangent, 1}, duals);
  const Value derivative = differentiate(gradients, tangents, {&cotangent, 1})[0];
  return {x, derivative.defined() ? derivative : full_like(x, 0)};
}

Value unwrap_level(Value x, int64_t /*level*/) { return x; }
void mark_level() {}
void mark_numbered_level(int64_t /*level*/) {}

}  // namespace

extern constexpr Operator kMakeDual =
    def<"torch::_functorch.predispatch._make_dual(Tensor tensor, Tensor tangent, int level) -> Tensor",
        make_dual>();
extern constexpr Operator kAtenMakeDual =
    def<"aten::_make_dual(Tensor primal, Tensor tangent, int level) -> Tensor", make_dual>();
extern constexpr Operator kUnpackDual =
    def<"torch::_functorch.predispatch._unpack_dual(Tensor tensor, int level) -> (Tensor, Tensor)",
        unpack_dual>();
extern constexpr Operator kAtenUnpackDual =
    def<"aten::_unpack_dual(Tensor dual, int level) -> (Tensor primal, Tensor tangent)", unpack_dual>();
extern constexpr Operator kUnwrapForGrad =
    def<"torch::_functorch.predispatch._unwrap_for_grad(Tensor(a) tensor, int level) -> Tensor(a)",
        unwrap_level>();
extern constexpr Operator kEnterJvp =
    def<"torch::_functorch.predispatch._jvp_increment_nesting() -> ()", mark_level>();
extern constexpr Operator kLeaveJvp =
    def<"torch::_functorch.predispatch._jvp_decrement_nesting() -> ()", mark_level>();
extern constexpr Operator kEnterDualLevel =
    def<"torch::_functorch.predispatch._enter_dual_level() -> ()", mark_level>();
extern constexpr Operator kLeaveDualLevel =
    def<"torch::_functorch.predispatch._exit_dual_level(int level) -> ()", mark_numbered_level>();

}  // namespace taper

// Parts of a model under `with torch.no_grad()` or `with torch.autocast(...)`. They run in line.
#include "core/fail.h"
#include "fake/autocast.h"
#include "fake/fake_pass.h"
#include "graph/define.h"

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

}  // namespace

extern constexpr Operator kWithGradMode =
    def<"higher_order::wrap_with_set_grad_enabled() -> ()", with_grad_mode>();
extern constexpr Operator kWithAutocast = def<"higher_order::wrap_with_autocast() -> ()", with_autocast>();

}  // namespace taper

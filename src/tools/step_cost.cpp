#include "tools/step_cost.h"

#include <algorithm>

#include "api/registry.h"
#include "core/view.h"
#include "kernels/elementwise/chain.h"

namespace taper {
namespace {

std::string_view kernel_name(const Step& step, const Operand& first) {
  for (const Entry* entry : linked_registry()) {
    if (entry->kind != Entry::Kind::kKernel || static_cast<const Kernel*>(entry)->run != step.run) continue;
    return entry->op->name().substr(entry->op->name().rfind(':') + 1);
  }
  return first.kind == Operand::Kind::kBytes ? "elementwise" : "copy";
}

double distinct_bytes(const View& view) {
  auto bytes = static_cast<double>(element_size(view.dtype));
  for (int32_t dim = 0; dim < view.rank; ++dim)
    bytes *= view.stride(dim) == 0 ? 1 : static_cast<double>(view.size(dim));
  return bytes;
}

// For the kernels that do more than a few operations for each element.
int64_t flop_count(std::string_view kernel, const KernelArg* args, const View& out, int64_t largest) {
  const auto tensor = [&](int at) { return *static_cast<const View*>(args[at].data); };
  if (kernel == "copy") return 0;
  if (kernel == "elementwise")
    return out.numel() * (args[0].count / static_cast<int64_t>(sizeof(kernels::Instruction)));
  if (kernel == "matmul" || kernel.ends_with("_dense")) return 2 * out.numel() * tensor(0).size(-1);
  if (kernel == "attention") return 2 * (tensor(0).numel() + out.numel()) * tensor(1).size(2);
  if (kernel == "packed_lstm" || kernel == "packed_gru") return 2 * tensor(0).numel() * tensor(2).size(-1);
  if (kernel != "packed_conv") return largest;
  const auto* geometry = static_cast<const int64_t*>(args[7].data);
  return 2 * out.numel() * geometry[0] * geometry[1] * geometry[8] / geometry[10];
}

}  // namespace

StepCost step_cost(const Plan& plan, const Step& step, const KernelArg* args) {
  const int64_t end = &step == &plan.steps.back() ? std::ssize(plan.operands) : (&step)[1].operands;
  StepCost cost;
  cost.kernel = kernel_name(step, plan.operands[step.operands]);
  View last;
  int64_t largest = 0;
  for (int64_t at = 0; at < end - step.operands; ++at) {
    if (plan.operands[step.operands + at].kind != Operand::Kind::kViews) continue;
    for (const View& view : std::span(static_cast<const View*>(args[at].data), args[at].count)) {
      cost.bytes += distinct_bytes(view);
      largest = std::max(largest, view.numel());
      last = view;
    }
  }
  cost.result = text("{}{}", last.dtype, std::span(last.shape, last.rank));
  cost.flops = static_cast<double>(flop_count(cost.kernel, args, last, largest));
  return cost;
}

}  // namespace taper

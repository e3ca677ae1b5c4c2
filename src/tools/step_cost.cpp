#include "tools/step_cost.h"

#include <algorithm>

#include "core/view.h"
#include "kernels/elementwise/chain.h"
#include "lower/packing/packed.h"
#include "runtime/steps.h"

namespace taper {
namespace {

const Kernel* kernel_of(Registry registry, KernelFunction* run) {
  for (const Entry* entry : registry) {
    if (entry->kind == Entry::Kind::kKernel && static_cast<const Kernel*>(entry)->run == run)
      return static_cast<const Kernel*>(entry);
  }
  return nullptr;
}

double distinct_bytes(const View& view) {
  auto bytes = static_cast<double>(element_size(view.dtype));
  for (int32_t dim = 0; dim < view.rank; ++dim)
    bytes *= view.stride(dim) == 0 ? 1 : static_cast<double>(view.size(dim));
  return bytes;
}

// As far as a cost can depend on it: tensors have their types, and integers their values.
Arg arg_of(const Param& param, const KernelArg& given) {
  const bool is_tensor = param.kind == Param::Kind::kTensor;
  if (!is_tensor && param.kind != Param::Kind::kInt && param.kind != Param::Kind::kBool) return {};
  if (given.data == nullptr && !param.list) return {};
  const Arg list = Arg::list(param.list ? given.count : 1);
  for (size_t at = 0; at < list.items().size(); ++at) {
    if (!is_tensor) {
      list.items()[at] = static_cast<const int64_t*>(given.data)[at];
      continue;
    }
    const View& view = static_cast<const View*>(given.data)[at];
    TensorType type{view.dtype, {}};
    for (int32_t dim = 0; dim < view.rank; ++dim) type.shape.push_back(view.size(dim));
    list.items()[at] = Tracer::current().make_value(type);
  }
  return param.list ? list : list.items()[0];
}

// Asks the operator's cost about a node with the sizes of this call.
std::optional<SymInt> counted_flops(const Catalog& catalog, const Operator& op, const KernelArg* args) {
  if (catalog.find(Entry::Kind::kCost, op, {}, {}) == nullptr) return std::nullopt;
  const Symbols symbols;
  Tracer tracer(catalog);
  const Schema schema = parse_schema(op.schema);
  std::vector<Arg> given;
  std::vector<Value> results;
  for (const Param& param : schema.args) given.push_back(arg_of(param, *args++));
  for (const Param& param : schema.results) results.push_back(arg_of(param, *args++).tensor());
  return flops_of({&op, given, results, {}});
}

}  // namespace

std::string_view kernel_name(Registry registry, const LinkedPlan& linked, const Step& step) {
  KernelFunction* const run = linked.kernels[step.kernel];
  if (run == chain_step) return "elementwise";
  const Kernel* const kernel = kernel_of(registry, run);
  if (kernel == nullptr) return "copy";
  if (kernel->op == &kPackedProduct)
    return static_cast<const WeightFormat*>(
               linked.objects[linked.plan->operands[step.operands + kFormatArg].first])
        ->name;
  return kernel->op->name().substr(kernel->op->name().rfind(':') + 1);
}

StepCost step_cost(const Model::Impl& model, const LinkedPlan& linked, const Step& step,
                   const KernelArg* args) {
  const Plan& plan = *linked.plan;
  KernelFunction* const run = linked.kernels[step.kernel];
  const int64_t end = &step + 1 == plan.steps.end() ? plan.operands.size() : (&step)[1].operands;
  StepCost cost;
  View last;
  int64_t largest = 0;
  for (int64_t at = 0; at < end - step.operands; ++at) {
    if (plan.operands[step.operands + at].kind != Operand::Kind::kViews) continue;
    for (const View& view : args[at].items<View>()) {
      cost.bytes += distinct_bytes(view);
      largest = std::max(largest, view.numel());
      last = view;
    }
  }
  cost.result = text("{}{}", last.dtype, std::span(last.shape, last.rank));
  cost.kernel = kernel_name(model.entries, linked, step);
  if (const Kernel* const kernel = kernel_of(model.entries, run)) {
    cost.flops =
        static_cast<double>(counted_flops(model.catalog, *kernel->op, args).value_or(largest).bits());
  } else if (run == chain_step) {
    cost.flops = static_cast<double>(last.numel() * args[0].count) / sizeof(kernels::Instruction);
  }
  return cost;
}

}  // namespace taper

// How much work a step of a plan does.
#pragma once

#include <string>
#include <string_view>

#include "api/model_impl.h"
#include "runtime/plan.h"

namespace taper {

struct StepCost {
  std::string_view kernel;
  std::string result;  // its last tensor's dtype and shape
  double flops = 0;    // by the textbook's count, which a Winograd convolution undercuts
  double bytes = 0;    // of its tensors, each counted once
};

// As "dense" or "elementwise".
std::string_view kernel_name(Registry registry, const LinkedPlan& linked, const Step& step);

// `args` are those that the executor calls the step with.
StepCost step_cost(const Model::Impl& model, const LinkedPlan& linked, const Step& step,
                   const KernelArg* args);

}  // namespace taper

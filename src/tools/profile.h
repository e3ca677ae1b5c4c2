// Times each step of a model's plan.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "taper/session.h"
#include "tools/step_cost.h"

namespace taper {

struct StepProfile {
  std::string layer;  // the model's own name for it, or else the node's
  Origin origin;
  StepCost cost;
  double start_ms = 0;  // from the start of the last call
  double last_ms = 0;
  double median_ms = 0;
};

// The steps in order, over about `seconds` of calls. The session's last call must have had these inputs.
std::vector<StepProfile> profile_steps(Session& session, std::span<const Tensor> inputs, double seconds);

}  // namespace taper

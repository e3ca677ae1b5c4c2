// Times each step of a model's plan.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "step_cost.h"
#include "taper/session.h"

namespace taper::cli {

struct StepProfile {
  std::string layer;  // the model's own name for it, or else the node's
  std::string target;
  StepCost cost;
  double start_ms = 0;  // from the start of the last call
  double last_ms = 0;
  double median_ms = 0;
};

// The steps in order, over about `seconds` of calls. The session's last call must have had these inputs.
std::vector<StepProfile> profile_steps(Session& session, std::span<const Tensor> inputs, double seconds);

void print_profile(const std::vector<StepProfile>& steps);

// The last call in Chrome's trace format, which Perfetto opens.
void write_trace(const std::string& path, const std::vector<StepProfile>& steps);

}  // namespace taper::cli

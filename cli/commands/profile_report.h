// Prints what `taper bench --profile` measured.
#pragma once

#include <string>
#include <vector>

#include "tools/profile.h"

namespace taper::cli {

void print_profile(const std::vector<StepProfile>& steps);

// The last call in Chrome's trace format, which Perfetto opens.
void write_trace(const std::string& path, const std::vector<StepProfile>& steps);

}  // namespace taper::cli

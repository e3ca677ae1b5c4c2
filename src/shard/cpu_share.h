// How the ranks on one machine divide its CPUs.
#pragma once

#include <algorithm>

#include "core/platform.h"

namespace taper::shard {

// Each CPU is split among the ranks that may run on it, which `users` counts.
inline int share_of_cpus(const CpuMask& own, const CpuMask& users, int at_most) {
  double share = 1e-6;  // so that three thirds are one
  for (size_t cpu = 0; cpu < own.size(); ++cpu) share += own[cpu] != 0 ? 1.0 / users[cpu] : 0;
  return std::max(std::min(static_cast<int>(share), at_most), 1);
}

}  // namespace taper::shard

// The processor as this process uses it.
#pragma once

#include "kernels/simd_level.h"

namespace taper {

// At the best level that it has and that the environment variable TAPER_SIMD allows. It is an Error if there
// is none. Only tests and tools change it, and weights packed before that cannot be used after.
kernels::Cpu& host_cpu();

// Chooses again, as on a processor that has no more than these.
void limit_cpu_features(kernels::CpuFeatures allowed);

}  // namespace taper

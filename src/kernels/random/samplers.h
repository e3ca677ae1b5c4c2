// Distributions that take a varying count of random numbers for each sample. Each call is one draw.
#pragma once

#include <cstdint>

#include "core/context.h"

namespace taper::kernels {

enum class Sampler : uint8_t { kGamma, kPoisson, kBinomial };

// `parameters` are shapes, rates or counts, and only the binomial reads `chances`. Invalid ones are an Error.
Status sample(Context& context, Sampler sampler, const double* parameters, const double* chances, double* out,
              int64_t count);

}  // namespace taper::kernels

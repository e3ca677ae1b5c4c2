// taper::dense and taper::conv begin with the same arguments, so that one set of fusions serves both:
//   (Tensor x, Tensor weight, Tensor? bias, Tensor? residual, float min, float max, bool hardswish, ...)
// The output channels are the first dimension of the weight and the last of the result.
#pragma once

#include <optional>

#include "graph/implement.h"
#include "kernels/products/epilogue.h"

namespace taper {

enum EpilogueArg { kWeightArg = 1, kBiasArg, kResidualArg, kMinArg, kMaxArg, kHardswishArg };

// The meaning of those arguments.
Value apply_epilogue(Value y, std::optional<Value> bias, std::optional<Value> residual, double min,
                     double max, bool then_hardswish);

inline kernels::Epilogue kernel_epilogue(const std::optional<Dense>& bias,
                                         const std::optional<Dense>& residual, double min, double max,
                                         bool then_hardswish) {
  return {elements_of<float>(bias), elements_of<float>(residual), static_cast<float>(min),
          static_cast<float>(max), then_hardswish};
}

}  // namespace taper

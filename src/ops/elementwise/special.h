// Special functions. Their primitives take float64 alone.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kLogGamma, kDigamma, kZeta, kLowerGamma, kUpperGamma, kErfcx, kNormalQuantile;
extern const Operator kBesselJ, kBesselY, kScaledBesselI, kScaledBesselK, kAiryAi;

Value i0(Value x);

}  // namespace taper

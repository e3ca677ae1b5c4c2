// Composites of several cheap steps, which have one loop for the dtypes where speed matters.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kTrunc, kSign, kCopySign, kLerp, kExp2, kBitOr, kBitXor;

}  // namespace taper

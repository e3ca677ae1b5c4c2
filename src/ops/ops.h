// The vocabulary of decompositions. Its functions take negative dimensions, promote and broadcast as PyTorch
// does.
#pragma once

#include "core/fail.h"
#include "graph/define.h"
#include "graph/sources.h"
#include "ops/elementwise/pointwise.h"
#include "ops/elementwise/promotion.h"
#include "ops/indexing/indexing.h"
#include "ops/layout/factories.h"
#include "ops/layout/joining.h"
#include "ops/layout/views.h"
#include "ops/reductions/reductions.h"

namespace taper {

template <class T>
using Maybe = std::optional<T>;

}  // namespace taper

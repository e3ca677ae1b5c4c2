// The vocabulary of decompositions. Its functions take negative dimensions, promote and broadcast as PyTorch
// does.
#pragma once

#include "core/fail.h"
#include "graph/define.h"
#include "graph/sources.h"
#include "ops/factories.h"
#include "ops/indexing.h"
#include "ops/joining.h"
#include "ops/pointwise.h"
#include "ops/promotion.h"
#include "ops/reductions.h"
#include "ops/views.h"

namespace taper {

template <class T>
using Maybe = std::optional<T>;

}  // namespace taper

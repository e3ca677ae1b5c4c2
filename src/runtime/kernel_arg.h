// How the executor calls a kernel.
#pragma once

#include <cstdint>

#include "core/context.h"

namespace taper {

// `count` Views, numbers or bytes. An absent optional argument has no data.
struct KernelArg {
  const void* data = nullptr;
  int64_t count = 0;
};

// The operator's arguments in the schema's order, and then a View for each result.
using KernelFunction = void(Context& context, const KernelArg* args);

}  // namespace taper

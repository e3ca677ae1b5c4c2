// How the executor calls a kernel.
#pragma once

#include <cstdint>
#include <span>

#include "core/context.h"
#include "core/view.h"

namespace taper {

// `count` Views, numbers or bytes. An absent optional argument has no data.
struct KernelArg {
  const void* data = nullptr;
  int64_t count = 0;

  template <class T>
  std::span<const T> items() const {
    return {static_cast<const T*>(data), static_cast<size_t>(count)};
  }
  const View& view() const { return *static_cast<const View*>(data); }
  int64_t number() const { return *static_cast<const int64_t*>(data); }
};

// The operator's arguments in the schema's order, and then a View for each result.
using KernelFunction = Status(Context& context, const KernelArg* args);

}  // namespace taper

// A user's kernel may ask for scratch that it did not announce, and counts on not going on without it.
#pragma once

#include <csetjmp>

#include "graph/entry.h"

namespace taper::device {

// The same kernel, which fails by a Status in that case.
template <const Kernel& kKernel>
constexpr Kernel with_escape() {
  struct Jump : Context::Escape {
    std::jmp_buf place;
  };
  Kernel wrapped = kKernel;
  wrapped.run = [](Context& context, const KernelArg* args) -> Status {
    Jump jump;
    jump.leave = [](Context::Escape& own) {
      std::longjmp(static_cast<Jump&>(own).place, 1);
    };                                                    // NOLINT(cert-err52-cpp)
    if (setjmp(jump.place) != 0) return "out of memory";  // NOLINT(cert-err52-cpp)
    context.escape = &jump;
    const Status status = kKernel.run(context, args);
    context.escape = nullptr;
    return status;
  };
  return wrapped;
}

}  // namespace taper::device

#include "core/context.h"

#include <algorithm>

namespace taper {

std::byte* Context::reserve_scratch(int64_t bytes) {
  most_scratch = std::max(most_scratch, bytes);
  if (measuring) return nullptr;
  if (bytes > scratch_bytes_) {
    scratch_bytes_ = -1;  // growing may lose the old block, and then fail
    scratch_ = grow_(*this, bytes);
    if (scratch_ != nullptr) scratch_bytes_ = bytes;
  }
  return scratch_;
}

void Context::run(int64_t count, const void* body, ErasedTask* call) {
  if (measuring) return;
  if (count <= 1 || workers() == 1) {
    for (int64_t task = 0; task < count && (task == 0 || !is_cancelled()); ++task) call(body, task, 0);
    return;
  }
  struct Job {
    Context& context;
    const void* body;
    ErasedTask* call;
  } job{*this, body, call};
  const Threads::Task unless_cancelled = [](void* erased, int64_t task, int worker) noexcept {
    const Job& shared = *static_cast<Job*>(erased);
    if (worker == 0 ? shared.context.is_cancelled()
                    : shared.context.cancelled.load(std::memory_order_relaxed))
      return;
    shared.call(shared.body, task, worker);
  };
  threads_.run(threads_.pool, count, unless_cancelled, &job);
}

}  // namespace taper

// A Context whose scratch memory is on the heap, for this process's CPU.
#pragma once

#include "core/context.h"
#include "core/memory.h"
#include "taper/thread_pool.h"

namespace taper {

// Without a pool, everything runs on the calling thread.
Threads threads_of(ThreadPool* pool);

class HeapContext : public Context {
 public:
  explicit HeapContext(ThreadPool* pool = nullptr);

  int64_t scratch_bytes() const { return memory_.size(); }

 private:
  static std::byte* grow(Context& context, int64_t bytes);

  Memory memory_;
};

}  // namespace taper

// A Context whose scratch memory is on the heap.
#pragma once

#include "core/context.h"
#include "core/memory.h"

namespace taper {

class HeapContext : public Context {
 public:
  explicit HeapContext(ThreadPool* pool = nullptr) : Context(pool, grow) {}

  int64_t scratch_bytes() const { return memory_.size(); }

 private:
  static std::byte* grow(Context& context, int64_t bytes);

  Memory memory_;
};

}  // namespace taper

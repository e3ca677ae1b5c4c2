// What a kernel may use beside its operands: threads and scratch memory.
#pragma once

#include <cstdint>

#include "core/memory.h"
#include "taper/thread_pool.h"

namespace taper {

class Context {
 public:
  // Without a pool, everything runs on the calling thread.
  explicit Context(ThreadPool* pool = nullptr) : pool_(pool), workers_(pool != nullptr ? pool->size() : 1) {}

  int workers() const { return workers_; }

  // Uninitialised, aligned, and valid until the next call. It is kept, so a repeated call allocates nothing.
  // Take it before parallel_for, with a share for each worker.
  template <class T>
  T* scratch(int64_t count) {
    return reinterpret_cast<T*>(scratch_.reserve(count * static_cast<int64_t>(sizeof(T))));
  }

  // Calls body(task, worker) for each task in [0, count). A single task runs on the calling thread and wakes
  // nobody. If tasks throw, the lowest one's exception is rethrown here. Calls do not nest.
  template <class Body>
  void parallel_for(int64_t count, const Body& body) {
    run(count, &body, [](const void* erased, int64_t task, int worker) {
      (*static_cast<const Body*>(erased))(task, worker);
    });
  }

 private:
  void run(int64_t count, const void* body, void (*call)(const void*, int64_t, int));

  ThreadPool* pool_;
  int workers_;
  Memory scratch_;
};

}  // namespace taper

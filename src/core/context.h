// What a kernel may use beside its operands: threads, scratch memory, and what lasts from call to call.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "core/memory.h"
#include "taper/thread_pool.h"

namespace taper {

// The whole state of the random operators. Each of their steps is one draw, whatever its size.
struct RandomState {
  uint64_t seed = 0;
  uint64_t draws = 0;
};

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
  // nobody. If tasks throw, the lowest one's exception is rethrown here. Calls do not nest, and a
  // cancelled call ends between two tasks.
  template <class Body>
  void parallel_for(int64_t count, const Body& body) {
    run(count, &body, [](const void* erased, int64_t task, int worker) {
      (*static_cast<const Body*>(erased))(task, worker);
    });
  }

  // An Error once `cancelled` is set, by another thread or by `poll`.
  void stop_if_cancelled() {
    if (poll != nullptr) poll(*this);
    if (cancelled.load(std::memory_order_relaxed)) stop();
  }

  RandomState random;
  std::atomic<bool> cancelled = false;
  void (*poll)(Context&) noexcept = nullptr;  // called between steps, and between the tasks of worker 0
  std::shared_ptr<void> bodies;               // what control flow keeps: see runtime/body_runner.h

 private:
  [[noreturn]] static void stop();
  void run(int64_t count, const void* body, void (*call)(const void*, int64_t, int));

  ThreadPool* pool_;
  int workers_;
  Memory scratch_;
};

}  // namespace taper

// What a kernel may use beside its operands: threads, scratch memory, and what lasts from call to call.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "core/memory.h"
#include "core/processor.h"
#include "core/status.h"

namespace taper {

class Executor;

namespace kernels {
class Cpu;
}

// A ThreadPool as plain data. With a count of 1, `run` is never called.
struct Threads {
  using Task = void (*)(void* job, int64_t index, int worker);

  int count = 1;
  void (*run)(void* pool, int64_t tasks, Task task, void* job) = nullptr;
  void* pool = nullptr;
};

// The whole state of the random operators. Each of their steps is one draw, whatever its size.
struct RandomState {
  uint64_t seed = 0;
  uint64_t draws = 0;
};

// It owns nothing. On a host it is a HeapContext.
class Context {
 public:
  // Gives an aligned block of this size in place of the last, or null.
  using GrowScratch = std::byte*(Context& context, int64_t bytes);

  // Where nothing can throw, this is how a GrowScratch that has no memory leaves a user's kernel.
  struct Escape {
    void (*leave)(Escape& own);
  };

  Context(const kernels::Cpu& processor, const Threads& threads, GrowScratch* grow)
      : cpu(processor), threads_(threads), grow_(grow) {}

  int workers() const { return kIsMicrocontroller ? 1 : threads_.count; }

  // Uninitialised, aligned, and valid until the next call. Take it before the tasks, with a share for each
  // worker.
  //
  // A built-in kernel that takes it is listed with_scratch. The executor then calls it ahead of the run, with
  // `measuring` set and with tensors that have no data. It must ask for its scratch and return.
  template <class T>
  T* scratch(int64_t count) {
    return reinterpret_cast<T*>(reserve_scratch(count * static_cast<int64_t>(sizeof(T))));
  }
  std::byte* reserve_scratch(int64_t bytes);

  // Calls body(task, worker) for each task in [0, count). A single task runs on the calling thread and wakes
  // nobody. Calls do not nest, and tasks must not throw. A cancelled call leaves tasks out.
  template <class Body>
  void run_tasks(int64_t count, const Body& body) {
    if constexpr (!kIsMicrocontroller) return run(count, &body, call_erased<Body>);
    for (int task = 0; task < count && !measuring; ++task) body(task, 0);
  }

  // The same for users' kernels, which fail by exceptions. If tasks throw, the lowest one's exception is
  // rethrown here, and a cancelled call is an Error. In a compiled model nothing throws.
  template <class Body>
  void parallel_for(int64_t count, const Body& body) {
#ifdef TAPER_COMPILED
    run_tasks(count, body);
#else
    run_catching(count, &body, call_erased<Body>);
#endif
  }

  // Whether `cancelled` is set, by another thread or by `poll`.
  bool is_cancelled() {
    if constexpr (kIsMicrocontroller) return false;
    if (poll != nullptr) poll(*this);
    return cancelled.load(std::memory_order_relaxed);
  }
  static constexpr const char* kCancelledMessage = "the call was cancelled";

  const kernels::Cpu& cpu;
  RandomState random;
  std::atomic<bool> cancelled = false;
  bool measuring = false;
  int64_t most_scratch = 0;                   // the most bytes asked for, since it was last reset
  void (*poll)(Context&) noexcept = nullptr;  // called between steps, and between the tasks of worker 0
  Escape* escape = nullptr;
  Executor* executor = nullptr;  // the innermost that is running, or that has failed

 private:
  using ErasedTask = void(const void* body, int64_t task, int worker);

  template <class Body>
  static void call_erased(const void* body, int64_t task, int worker) {
    (*static_cast<const Body*>(body))(task, worker);
  }

  void run(int64_t count, const void* body, ErasedTask* call);
  void run_catching(int64_t count, const void* body, ErasedTask* call);  // in heap_context.cpp

  Threads threads_;
  GrowScratch* grow_;
  std::byte* scratch_ = nullptr;
  int64_t scratch_bytes_ = -1;
};

}  // namespace taper

#include "runtime/heap_context.h"

#include <exception>
#include <mutex>

#include "core/fail.h"
#include "runtime/host_cpu.h"

namespace taper {

Threads threads_of(ThreadPool* pool) {
  const auto run = [](void* erased, int64_t tasks, Threads::Task task, void* job) {
    // Context's one task is noexcept.
    static_cast<ThreadPool*>(erased)->run(tasks, reinterpret_cast<ThreadPool::Task>(task), job);
  };
  return {pool != nullptr ? pool->size() : 1, run, pool};
}

HeapContext::HeapContext(ThreadPool* pool) : Context(host_cpu(), threads_of(pool), grow) {}

std::byte* HeapContext::grow(Context& context, int64_t bytes) {
  return static_cast<HeapContext&>(context).memory_.reserve(bytes);
}

void Context::run_catching(int64_t count, const void* body, ErasedTask* call) {
  std::atomic<int64_t> failed_task = count;
  std::exception_ptr failure;
  std::mutex mutex;
  run_tasks(count, [&](int64_t task, int worker) {
    try {
      if (task < failed_task) call(body, task, worker);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (task < failed_task) {
        failed_task = task;
        failure = std::current_exception();
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
  if (cancelled) fail(kCancelledMessage);
}

}  // namespace taper

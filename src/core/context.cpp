#include "core/context.h"

#include <exception>
#include <mutex>

#include "core/fail.h"

namespace taper {

void Context::stop() { fail("the call was cancelled"); }

void Context::run(int64_t count, const void* body, void (*call)(const void*, int64_t, int)) {
  if (count <= 1 || workers_ == 1) {
    for (int64_t task = 0; task < count; ++task) {
      if (task > 0) stop_if_cancelled();
      call(body, task, 0);
    }
    return;
  }
  struct Job {
    Context& context;
    const void* body;
    void (*call)(const void*, int64_t, int);
    int64_t failed_task;
    std::exception_ptr failure;
    std::mutex mutex;
  } job{*this, body, call, count, {}, {}};
  const ThreadPool::Task guarded = [](void* erased, int64_t task, int worker) noexcept {
    Job& shared = *static_cast<Job*>(erased);
    if (worker == 0 && shared.context.poll != nullptr) shared.context.poll(shared.context);
    if (shared.context.cancelled.load(std::memory_order_relaxed)) return;
    try {
      shared.call(shared.body, task, worker);
    } catch (...) {
      const std::scoped_lock lock(shared.mutex);
      if (task < shared.failed_task) {
        shared.failed_task = task;
        shared.failure = std::current_exception();
      }
    }
  };
  pool_->run(count, guarded, &job);
  if (job.failure) std::rethrow_exception(job.failure);
  stop_if_cancelled();
}

}  // namespace taper

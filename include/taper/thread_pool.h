// The threads that a Session computes on. A program that has its own implements this interface.
#pragma once

#include <cstdint>

namespace taper {

class ThreadPool {
 public:
  using Task = void (*)(void* context, int64_t index, int worker) noexcept;

  virtual ~ThreadPool() = default;

  // How many tasks may run at once. It must not change.
  virtual int size() const = 0;

  // Calls task(context, index, worker) once for each index in [0, count), and returns when all are done.
  // `worker` is in [0, size()), and no two tasks of one call run with the same value at the same time.
  virtual void run(int64_t count, Task task, void* context) = 0;
};

}  // namespace taper

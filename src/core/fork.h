// What keeps a model usable in the child of a fork, where all other threads are gone.
#pragma once

#include <cstdint>
#include <mutex>

namespace taper {

// It differs between a process and its child, if the process has called it before the fork.
int64_t fork_generation();

// Holds a mutex, and makes a fork wait until it is let go: the child could never take it otherwise.
class ForkSafeLock {
 public:
  explicit ForkSafeLock(std::mutex& mutex);
  ForkSafeLock(const ForkSafeLock&) = delete;
  ForkSafeLock& operator=(const ForkSafeLock&) = delete;
  ~ForkSafeLock();

 private:
  std::mutex& mutex_;
};

}  // namespace taper

// taper's own thread pool.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "taper/thread_pool.h"

namespace taper {

inline constexpr int kMaxThreads = 1024;

// What sharing out jobs has cost a pool.
struct PoolCounts {
  std::atomic<int64_t> wake_ups = 0;
  std::atomic<int64_t> looks = 0;  // at another worker's tasks, whether or not one was left
  std::atomic<int64_t> steals = 0;
};

// `threads` counts the caller, which works too. The others start when a job first has tasks for them, spin
// briefly between jobs, and then sleep. Callers take turns with them, and work alone while they wait.
std::shared_ptr<ThreadPool> make_thread_pool(int threads, PoolCounts* counts = nullptr);

// The one pool with a thread for each available CPU. It lasts as long as something holds it.
std::shared_ptr<ThreadPool> shared_thread_pool();

}  // namespace taper

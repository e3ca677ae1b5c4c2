// Threads that share out a job's tasks, and steal each other's. It needs no heap and no C++ runtime.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "core/context.h"

namespace taper {

inline constexpr int kMaxThreads = 1024;

// What sharing out jobs has cost a crew.
struct PoolCounts {
  std::atomic<int64_t> wake_ups = 0;
  std::atomic<int64_t> looks = 0;  // at another worker's tasks, whether or not one was left
  std::atomic<int64_t> steals = 0;
};

// `size` counts the caller, which works too. The others start when a job first has tasks for them, spin
// briefly between jobs, and then sleep.
class Crew {
 public:
  static size_t memory_bytes(int size);

  // `memory` is aligned to kAlignment.
  Crew(int size, void* memory, PoolCounts* counts = nullptr);

  // Runs the tasks from `first` up to `end`, for one caller at a time.
  void run(int64_t first, int64_t end, Threads::Task task, void* job);

  void stop();

  // In the child of a fork the threads are gone, and what they were waiting on cannot even be destroyed.
  void forget_threads();

  int size() const { return size_; }

 private:
  struct Worker;

  void run_job(int64_t tasks);
  void serve(Worker& self);
  void work(int worker);
  int64_t steal();
  void count(std::atomic<int64_t> PoolCounts::*what) const;

  const int size_;
  Worker* const workers_;
  PoolCounts* const counts_;
  int started_ = 1;
  Threads::Task task_ = nullptr;
  void* job_ = nullptr;
  int64_t first_task_ = 0;
  // How many of the first shares may have tasks left. The higher bits number the job, so that a late thief
  // cannot take one job's count for another's.
  alignas(kAlignment) std::atomic<uint64_t> victims_ = 0;
  std::atomic<int64_t> unfinished_ = 0;
};

}  // namespace taper

// Shares a kernel's work and scratch memory among threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "core/context.h"

namespace taper::kernels {

// The floats in a cache line, and in the widest vector.
inline constexpr int64_t kLineFloats = kAlignment / sizeof(float);

// How many tasks to make of work that takes as long as `multiplies` multiply-adds in a matrix product.
inline int64_t useful_tasks(const Context& context, int64_t multiplies) {
  constexpr int64_t kSmallestTask = 1 << 18;  // a few microseconds
  constexpr int64_t kTasksPerWorker = 8;      // lets stealing even out unequal threads
  if (context.workers() == 1) return 1;
  return std::clamp<int64_t>(multiplies / kSmallestTask, 1, context.workers() * kTasksPerWorker);
}

// Calls body(item, worker) for each item in [0, count), in as many tasks as `multiplies` in all are worth.
template <class Body>
void for_each_item(Context& context, int64_t count, int64_t multiplies, const Body& body) {
  if constexpr (kIsMicrocontroller) return context.run_tasks(count, body);
  const int64_t tasks = std::min(count, useful_tasks(context, multiplies));
  context.run_tasks(tasks, [&](int64_t task, int worker) {
    const int64_t last = count * (task + 1) / tasks;
    for (int64_t item = count * task / tasks; item < last; ++item) body(item, worker);
  });
}

// Aligned scratch memory for each worker, which remembers what its last task left there.
class WorkerScratch {
 public:
  WorkerScratch(Context& context, int64_t floats, int64_t shared_floats = 0)
      : stride_(kLineFloats + round_up(floats, kLineFloats)),
        data_(context.scratch<float>(stride_ * context.workers() + shared_floats)),
        shared_(stride_ * context.workers()) {
    for (int worker = 0; worker < context.workers() && !context.measuring; ++worker) label(worker, -1);
  }

  float* of(int worker) const { return data_ + worker * stride_ + kLineFloats; }
  float* shared() const { return data_ + shared_; }

  // Notes that the memory is to hold `contents`, and tells whether the caller has yet to put them there.
  bool needs_filling(int worker, int64_t contents) const {
    int64_t held = 0;
    std::memcpy(&held, data_ + worker * stride_, sizeof(held));
    label(worker, contents);
    return held != contents;
  }

 private:
  void label(int worker, int64_t contents) const {
    std::memcpy(data_ + worker * stride_, &contents, sizeof(contents));
  }

  int64_t stride_;
  float* data_;
  int64_t shared_;
};

}  // namespace taper::kernels

// This program's operator new counts, and fails on request.
#pragma once

#include <atomic>
#include <cstdint>

namespace taper {

struct Heap {
  std::atomic<int64_t> allocations = 0;
  std::atomic<int64_t> failing = 0;  // the count of allocations at which one fails
  std::atomic<int64_t> blocks = 0;   // that are not yet freed
  std::atomic<int64_t> bytes = 0;
};

extern Heap heap;

}  // namespace taper

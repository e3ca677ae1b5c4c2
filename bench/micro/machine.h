// What one core can do at best, measured with the vectors of the SIMD level in force.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <span>

namespace taper::bench {

// Of multiply-adds on registers alone, in the best of many short bursts.
double peak_gflops();

// Of reading this block again and again, in the best of several ways. A small one stays in a cache.
double read_gbs(std::span<const std::byte> block);

// The fastest of at least two tries, over at least a millisecond. By the wall clock, since a thread's CPU
// time in a virtual machine can lose ticks, which the fastest try would then pick out.
template <class Work>
double best_seconds(const Work& work) {
  double best = INFINITY;
  double total = 0;
  for (int tries = 0; tries < 2 || total < 1e-3; ++tries) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    best = std::min(best, seconds.count());
    total += seconds.count();
  }
  return best;
}

}  // namespace taper::bench

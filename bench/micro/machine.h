// What one core can do at best, measured with the vectors of the SIMD level in force.
#pragma once

#include <ctime>

namespace taper::bench {

// Of multiply-adds on registers alone. It takes some tens of milliseconds.
double peak_gflops();

// Of reading a block that is far larger than the caches. It is measured once.
double memory_gbs();

// In the thread's CPU time, which leaves out what other processes take.
template <class Work>
double seconds_for(const Work& work) {
  timespec start{};
  timespec end{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  work();
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
  return static_cast<double>(end.tv_sec - start.tv_sec) +
         static_cast<double>(end.tv_nsec - start.tv_nsec) / 1e9;
}

}  // namespace taper::bench

// taper's own thread pool.
#pragma once

#include <memory>

#include "taper/thread_pool.h"

namespace taper {

inline constexpr int kMaxThreads = 1024;

// `threads` counts the caller, which works too. The others start on first use, spin briefly between jobs, and
// then sleep. One thread calls run() at a time.
std::shared_ptr<ThreadPool> make_thread_pool(int threads);

}  // namespace taper

// taper's own thread pool.
#pragma once

#include <memory>

#include "core/crew.h"
#include "taper/thread_pool.h"

namespace taper {

// Callers take turns with its Crew, and work alone while they wait.
std::shared_ptr<ThreadPool> make_thread_pool(int threads, PoolCounts* counts = nullptr);

// The one pool with a thread for each available CPU. It lasts as long as something holds it.
std::shared_ptr<ThreadPool> shared_thread_pool();

}  // namespace taper

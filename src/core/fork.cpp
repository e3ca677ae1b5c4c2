#include "core/fork.h"

#include <atomic>
#include <thread>

#include "core/platform.h"

namespace taper {
namespace {

std::mutex fork_gate;  // a fork holds it, so that no thread begins to hold a lock
constinit std::atomic<int> lock_holders = 0;
constinit std::atomic<int64_t> forks = 0;
constinit std::atomic<bool> watching = false;
constinit thread_local int locks_held = 0;

void before_fork() {
  fork_gate.lock();
  while (lock_holders > (locks_held > 0 ? 1 : 0)) std::this_thread::yield();
}

void in_parent() { fork_gate.unlock(); }

void in_child() {
  ++forks;
  fork_gate.unlock();
}

}  // namespace

int64_t fork_generation() {
  // Not a static's own guard, for which the child of a fork in between would wait forever.
  if (!watching && !watching.exchange(true)) watch_forks(before_fork, in_parent, in_child);
  return forks.load(std::memory_order_relaxed);
}

ForkSafeLock::ForkSafeLock(std::mutex& mutex) : mutex_(mutex) {
  fork_generation();
  if (locks_held++ == 0) {
    const std::lock_guard gate(fork_gate);
    ++lock_holders;
  }
  mutex_.lock();
}

ForkSafeLock::~ForkSafeLock() {
  mutex_.unlock();
  if (--locks_held == 0) --lock_holders;
}

}  // namespace taper

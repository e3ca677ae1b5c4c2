#include "core/crew.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <new>

#include "core/timing.h"

namespace taper {
namespace {

// Long enough to span the serial steps between a model's jobs, since waking a sleeper takes tens of
// microseconds.
constexpr double kSpinSeconds = 200e-6;

constexpr uint64_t kVictimsMask = 2 * kMaxThreads - 1;

// Waits a few microseconds for `value` to be zero, or not to be. Then it offers the CPU to others, since the
// awaited thread may need this very one.
bool spin_until(const std::atomic<int64_t>& value, bool zero) {
  for (int spin = 0; spin < 256; ++spin) {
    if ((value.load() == 0) == zero) return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__ARM_ARCH)
    asm volatile("isb");
#endif
  }
  sched_yield();
  return false;
}

}  // namespace

struct alignas(kAlignment) Crew::Worker {
  static constexpr int64_t kMaxTasks = INT32_MAX;
  static constexpr int64_t kStop = -1;

  void assign(int64_t first, int64_t count) { share.store(first << 32 | count, std::memory_order_release); }

  // The owner takes from the front and thieves from the back. Returns -1 if no task is left.
  int64_t claim(bool owner) {
    int64_t left = share.load(std::memory_order_relaxed);
    while (left > 0) {
      const int64_t count = left & kMaxTasks;
      const int64_t rest = count == 1 ? 0 : left - 1 + (owner ? int64_t{1} << 32 : 0);
      if (share.compare_exchange_weak(left, rest, std::memory_order_acquire))
        return (left >> 32) + (owner ? 0 : count - 1);
    }
    return -1;
  }

  // Returns whether it was asleep.
  bool wake() {
    if (!asleep.load() || !asleep.exchange(false)) return false;
    // It holds the mutex until it is waiting.
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&woken);
    return true;
  }

  void sleep() {
    pthread_mutex_lock(&mutex);
    asleep = true;
    while (share.load() == 0 && asleep) pthread_cond_wait(&woken, &mutex);
    asleep = false;
    pthread_mutex_unlock(&mutex);
  }

  Crew* crew;
  // The first of its unclaimed tasks and their number, or 0 for none. They are one word, so a claim is a
  // single exchange, and it is valid whichever job its maker woke up for.
  std::atomic<int64_t> share = 0;
  std::atomic<bool> asleep = false;
  pthread_t thread{};
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t woken = PTHREAD_COND_INITIALIZER;
};

size_t Crew::memory_bytes(int size) { return size * sizeof(Worker); }

Crew::Crew(int size, void* memory, PoolCounts* counts)
    : size_(size), workers_(static_cast<Worker*>(memory)), counts_(counts) {
  forget_threads();
}

void Crew::forget_threads() {
  for (int worker = 0; worker < size_; ++worker) new (workers_ + worker) Worker{this};
  started_ = 1;
}

void Crew::stop() {
  for (int worker = 1; worker < started_; ++worker) {
    workers_[worker].share = Worker::kStop;
    workers_[worker].wake();
  }
  for (int worker = 1; worker < started_; ++worker) pthread_join(workers_[worker].thread, nullptr);
}

void Crew::run(int64_t first, int64_t end, Threads::Task task, void* job) {
  task_ = task;
  job_ = job;
  for (first_task_ = first; first_task_ < end; first_task_ += Worker::kMaxTasks)
    run_job(std::min(end - first_task_, Worker::kMaxTasks));
}

void Crew::run_job(int64_t tasks) {
  const int64_t team = std::min<int64_t>(tasks, size_);
  const auto start = [](void* erased) -> void* {
    Worker& self = *static_cast<Worker*>(erased);
    self.crew->serve(self);
    return nullptr;
  };
  // If the system allows no more threads, those that run steal the shares of the rest.
  while (started_ < team &&
         pthread_create(&workers_[started_].thread, nullptr, start, workers_ + started_) == 0)
    ++started_;
  unfinished_.store(tasks, std::memory_order_relaxed);
  // Backwards, so that a worker that sees its share sees those of the workers that it wakes.
  for (int64_t worker = team, last = tasks; worker-- > 0;) {
    const int64_t first = ceil_div(tasks * worker, team);
    workers_[worker].assign(first, last - first);
    last = first;
  }
  victims_.store((victims_.load(std::memory_order_relaxed) | kVictimsMask) + 1 + team);
  work(0);
  while (!spin_until(unfinished_, true)) {
  }
}

void Crew::serve(Worker& self) {
  while (self.share.load() != Worker::kStop) {
    const double deadline = seconds_now() + kSpinSeconds;
    while (!spin_until(self.share, false)) {
      if (seconds_now() < deadline) continue;
      self.sleep();
      break;
    }
    work(static_cast<int>(&self - workers_));
  }
}

void Crew::count(std::atomic<int64_t> PoolCounts::*what) const {
  if (counts_ != nullptr) ++(counts_->*what);
}

// The job is read only after a claim, which keeps the caller from moving on to the next.
void Crew::work(int worker) {
  // Each wakes two others, so that the last is not kept waiting for as many system calls as there are.
  for (int next = 2 * worker + 1; next < std::min(2 * worker + 3, size_); ++next) {
    if (workers_[next].share.load() > 0 && workers_[next].wake()) count(&PoolCounts::wake_ups);
  }
  int64_t finished = 0;
  for (int64_t index = 0; (index = workers_[worker].claim(true)) >= 0 || (index = steal()) >= 0; ++finished)
    task_(job_, first_task_ + index, worker);
  if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
}

// Thieves share what they learn: once a share is found empty, nobody looks at it again.
int64_t Crew::steal() {
  for (uint64_t victims = 0; ((victims = victims_.load()) & kVictimsMask) != 0;) {
    count(&PoolCounts::looks);
    if (const int64_t index = workers_[(victims & kVictimsMask) - 1].claim(false); index >= 0) {
      count(&PoolCounts::steals);
      return index;
    }
    victims_.compare_exchange_strong(victims, victims - 1);
  }
  return -1;
}

}  // namespace taper

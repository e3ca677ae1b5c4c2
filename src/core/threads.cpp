#include "core/threads.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/fork.h"
#include "core/memory.h"
#include "core/platform.h"

namespace taper {
namespace {

// Long enough to span the serial steps between a model's jobs, since waking a sleeper takes tens of
// microseconds.
constexpr std::chrono::microseconds kSpinTime{200};

// Waits a few microseconds for `value` to be zero, or not to be. Then it offers the CPU to others, since the
// awaited thread may need this very one.
bool spin_until(const std::atomic<int64_t>& value, bool zero) {
  for (int spin = 0; spin < 256; ++spin) {
    if ((value.load() == 0) == zero) return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    asm volatile("isb");
#endif
  }
  std::this_thread::yield();
  return false;
}

struct alignas(kAlignment) Worker {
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
    mutex.lock();
    mutex.unlock();
    woken.notify_one();
    return true;
  }

  void sleep() {
    std::unique_lock lock(mutex);
    asleep = true;
    while (share.load() == 0 && asleep) woken.wait(lock);
    asleep = false;
  }

  // The first of its unclaimed tasks and their number, or 0 for none. They are one word, so a claim is a
  // single exchange, and it is valid whichever job its maker woke up for.
  std::atomic<int64_t> share = 0;
  std::atomic<bool> asleep = false;
  std::thread thread;
  std::mutex mutex;
  std::condition_variable woken;
};

class StealingPool final : public ThreadPool {
 public:
  StealingPool(int threads, PoolCounts* counts)
      : size_(threads), workers_(new Worker[threads]), counts_(counts) {}

  ~StealingPool() override {
    forget_parents_threads();
    for (int worker = 1; worker < started_; ++worker) {
      workers_[worker].share = Worker::kStop;
      workers_[worker].wake();
    }
    for (int worker = 1; worker < started_; ++worker) workers_[worker].thread.join();
  }

  int size() const override { return size_; }

  void run(int64_t count, Task task, void* context) override {
    int64_t first = 0;
    // One task gives those who are waiting the time to go first.
    if (waiting_ > 0 || !take_turn()) {
      ++waiting_;
      while (first < count && (first == 0 || !take_turn())) task(context, first++, 0);
      --waiting_;
      if (first == count) return;
    }
    forget_parents_threads();
    task_ = task;
    context_ = context;
    for (first_task_ = first; first_task_ < count; first_task_ += Worker::kMaxTasks)
      run_job(std::min(count - first_task_, Worker::kMaxTasks));
    turn_.store(-1, std::memory_order_release);
  }

 private:
  // A turn that was taken before a fork has no holder after it.
  bool take_turn() { return turn_.exchange(fork_generation()) != fork_generation(); }

  // In the child of a fork they are gone, and what they were waiting on cannot even be destroyed.
  void forget_parents_threads() {
    if (generation_ == fork_generation()) return;
    generation_ = fork_generation();
    for (int worker = 0; worker < size_; ++worker) std::construct_at(&workers_[worker]);
    started_ = 1;
    waiting_ = 0;
  }

  void run_job(int64_t tasks) {
    const int64_t team = std::min<int64_t>(tasks, size_);
    try {
      for (; started_ < team; ++started_)
        workers_[started_].thread = std::thread([this, worker = started_] { serve(worker); });
    } catch (const std::system_error&) {
      // The system allows no more threads. Those that run steal the shares of the rest.
    }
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

  void serve(int worker) {
    Worker& self = workers_[worker];
    while (self.share.load() != Worker::kStop) {
      const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
      while (!spin_until(self.share, false)) {
        if (std::chrono::steady_clock::now() < deadline) continue;
        self.sleep();
        break;
      }
      work(worker);
    }
  }

  void count(std::atomic<int64_t> PoolCounts::*what) const {
    if (counts_ != nullptr) ++(counts_->*what);
  }

  // The job is read only after a claim, which keeps the caller from moving on to the next.
  void work(int worker) {
    // Each wakes two others, so that the last is not kept waiting for as many system calls as there are.
    for (int next = 2 * worker + 1; next < std::min(2 * worker + 3, size_); ++next) {
      if (workers_[next].share.load() > 0 && workers_[next].wake()) count(&PoolCounts::wake_ups);
    }
    int64_t finished = 0;
    for (int64_t index = 0; (index = workers_[worker].claim(true)) >= 0 || (index = steal()) >= 0; ++finished)
      task_(context_, first_task_ + index, worker);
    if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
  }

  // Thieves share what they learn: once a share is found empty, nobody looks at it again.
  int64_t steal() {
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

  static constexpr uint64_t kVictimsMask = 2 * kMaxThreads - 1;

  const int size_;
  const std::unique_ptr<Worker[]> workers_;
  PoolCounts* const counts_;
  std::atomic<int64_t> turn_ = -1;  // the fork generation of the caller that has the workers
  std::atomic<int> waiting_ = 0;
  int64_t generation_ = fork_generation();
  int started_ = 1;
  Task task_ = nullptr;
  void* context_ = nullptr;
  int64_t first_task_ = 0;
  // How many of the first shares may have tasks left. The higher bits number the job, so that a late thief
  // cannot take one job's count for another's.
  alignas(kAlignment) std::atomic<uint64_t> victims_ = 0;
  std::atomic<int64_t> unfinished_ = 0;
};

}  // namespace

std::shared_ptr<ThreadPool> make_thread_pool(int threads, PoolCounts* counts) {
  return std::make_shared<StealingPool>(std::clamp(threads, 1, kMaxThreads), counts);
}

std::shared_ptr<ThreadPool> shared_thread_pool() {
  constinit static std::mutex mutex;
  constinit static std::weak_ptr<ThreadPool>* latest = nullptr;  // never destroyed, so that none runs at exit
  const int threads = std::min(available_cpus(), kMaxThreads);
  const ForkSafeLock lock(mutex);
  if (latest == nullptr) latest = new std::weak_ptr<ThreadPool>();
  std::shared_ptr<ThreadPool> pool = latest->lock();
  if (pool == nullptr || pool->size() != threads) *latest = pool = make_thread_pool(threads);
  return pool;
}

}  // namespace taper

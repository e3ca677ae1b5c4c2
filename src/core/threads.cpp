#include "core/threads.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/fork.h"
#include "core/memory.h"

namespace taper {
namespace {

// Long enough to span the serial steps between a model's jobs, since waking a sleeper takes tens of
// microseconds.
constexpr std::chrono::microseconds kSpinTime{200};

// Waits a few microseconds for `value` to equal `wanted`, or to differ from it. Then it offers the CPU to
// others, since the awaited thread may need this very one.
bool spin_until(const std::atomic<int64_t>& value, bool equal, int64_t wanted) {
  for (int spin = 0; spin < 256; ++spin) {
    if ((value.load() == wanted) == equal) return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    asm volatile("isb");
#endif
  }
  std::this_thread::yield();
  return false;
}

// One worker's unclaimed tasks. Both ends are in one word, so a claim is a single exchange, and it is valid
// whichever job its maker woke up for.
class Share {
 public:
  static constexpr int64_t kMaxTasks = INT32_MAX;

  void assign(uint64_t first, uint64_t last) { range_.store(last << 32 | first, std::memory_order_release); }

  // The owner takes from the front and thieves from the back. Returns -1 if no task is left.
  int64_t claim(bool owner) {
    uint64_t range = range_.load(std::memory_order_relaxed);
    while (true) {
      const int64_t first = static_cast<uint32_t>(range);
      const int64_t last = static_cast<uint32_t>(range >> 32);
      if (first == last) return -1;
      const uint64_t rest = owner ? range + 1 : range - (uint64_t{1} << 32);
      if (range_.compare_exchange_weak(range, rest, std::memory_order_acquire))
        return owner ? first : last - 1;
    }
  }

 private:
  std::atomic<uint64_t> range_{0};
};

class StealingPool final : public ThreadPool {
 public:
  explicit StealingPool(int threads) : size_(threads), workers_(new Worker[threads]) {}

  ~StealingPool() override {
    forget_parents_threads();
    announce(kStop);
    for (int worker = 1; worker < size_; ++worker) {
      if (workers_[worker].thread.joinable()) workers_[worker].thread.join();
    }
  }

  int size() const override { return size_; }

  void run(int64_t count, Task task, void* context) override {
    forget_parents_threads();
    if (job_.load(std::memory_order_relaxed) == 0) start();
    task_ = task;
    context_ = context;
    for (first_task_ = 0; first_task_ < count; first_task_ += Share::kMaxTasks) {
      const int64_t tasks = std::min(count - first_task_, Share::kMaxTasks);
      unfinished_.store(tasks, std::memory_order_relaxed);
      for (int worker = 0; worker < size_; ++worker) {
        workers_[worker].share.assign(ceil_div(tasks * worker, size_), ceil_div(tasks * (worker + 1), size_));
      }
      announce(job_.load(std::memory_order_relaxed) + 1);
      work(0);
      while (!spin_until(unfinished_, true, 0)) {
      }
    }
  }

 private:
  static constexpr int64_t kStop = -1;

  struct alignas(kAlignment) Worker {
    Share share;
    std::thread thread;
  };

  // In the child of a fork they are gone, and what they were waiting on cannot even be destroyed.
  void forget_parents_threads() {
    if (generation_ == fork_generation()) return;
    generation_ = fork_generation();
    for (int worker = 1; worker < size_; ++worker) std::construct_at(&workers_[worker].thread);
    std::construct_at(&mutex_);
    std::construct_at(&wake_);
    sleepers_ = 0;
    job_ = 0;
  }

  void start() {
    try {
      for (int worker = 1; worker < size_; ++worker) {
        if (!workers_[worker].thread.joinable()) {
          workers_[worker].thread = std::thread([this, worker] { serve(worker); });
        }
      }
    } catch (const std::system_error&) {
      // The system allows no more threads. Those that run steal the shares of the rest.
    }
  }

  void announce(int64_t job) {
    job_.store(job);
    if (sleepers_.load() == 0) return;
    // A worker that missed the new job holds the mutex until it is waiting.
    mutex_.lock();
    mutex_.unlock();
    wake_.notify_all();
  }

  int64_t await_job_after(int64_t seen) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    while (!spin_until(job_, false, seen)) {
      if (std::chrono::steady_clock::now() < deadline) continue;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      while (job_.load() == seen) wake_.wait(lock);
      --sleepers_;
    }
    return job_.load();
  }

  void serve(int worker) {
    for (int64_t job = await_job_after(0); job != kStop; job = await_job_after(job)) work(worker);
  }

  // The job is read only after a claim, which keeps the caller from moving on to the next.
  void work(int worker) {
    int64_t finished = 0;
    for (int step = 0; step < size_; ++step) {
      Share& share = workers_[(worker + step) % size_].share;
      for (int64_t index = 0; (index = share.claim(step == 0)) >= 0; ++finished) {
        task_(context_, first_task_ + index, worker);
      }
    }
    if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
  }

  const int size_;
  const std::unique_ptr<Worker[]> workers_;
  int64_t generation_ = fork_generation();
  Task task_ = nullptr;
  void* context_ = nullptr;
  int64_t first_task_ = 0;
  std::atomic<int64_t> job_{0};
  std::atomic<int> sleepers_{0};
  alignas(kAlignment) std::atomic<int64_t> unfinished_{0};
  std::mutex mutex_;
  std::condition_variable wake_;
};

}  // namespace

std::shared_ptr<ThreadPool> make_thread_pool(int threads) {
  return std::make_shared<StealingPool>(std::max(threads, 1));
}

}  // namespace taper

#include "core/threads.h"

#include <algorithm>
#include <mutex>

#include "core/fork.h"
#include "core/platform.h"

namespace taper {
namespace {

class StealingPool final : public ThreadPool {
 public:
  StealingPool(int threads, PoolCounts* counts)
      : memory_(new (std::align_val_t{kAlignment}) std::byte[Crew::memory_bytes(threads)]),
        crew_(threads, memory_, counts) {}

  ~StealingPool() override {
    forget_parents_threads();
    crew_.stop();
    operator delete[](memory_, std::align_val_t{kAlignment});
  }

  int size() const override { return crew_.size(); }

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
    crew_.run(first, count, task, context);
    turn_.store(-1, std::memory_order_release);
  }

 private:
  // A turn that was taken before a fork has no holder after it.
  bool take_turn() { return turn_.exchange(fork_generation()) != fork_generation(); }

  void forget_parents_threads() {
    if (generation_ == fork_generation()) return;
    generation_ = fork_generation();
    crew_.forget_threads();
    waiting_ = 0;
  }

  std::byte* memory_;
  std::atomic<int64_t> turn_ = -1;  // the fork generation of the caller that has the workers
  std::atomic<int> waiting_ = 0;
  int64_t generation_ = fork_generation();
  Crew crew_;
};

}  // namespace

std::shared_ptr<ThreadPool> make_thread_pool(int threads, PoolCounts* counts) {
  return std::make_shared<StealingPool>(std::clamp(threads, 1, kMaxThreads), counts);
}

std::shared_ptr<ThreadPool> shared_thread_pool() {
  static std::mutex mutex;
  constinit static std::weak_ptr<ThreadPool>* latest = nullptr;  // never destroyed, so that none runs at exit
  const int threads = std::min(available_cpus(), kMaxThreads);
  const ForkSafeLock lock(mutex);
  if (latest == nullptr) latest = new std::weak_ptr<ThreadPool>();
  std::shared_ptr<ThreadPool> pool = latest->lock();
  if (pool == nullptr || pool->size() != threads) *latest = pool = make_thread_pool(threads);
  return pool;
}

}  // namespace taper

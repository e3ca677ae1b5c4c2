#include "core/threads.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "runtime/heap_context.h"

namespace taper {
namespace {

TEST(ThreadPool, RunsEachTaskOnceAndPublishesItsWrites) {
  for (const int threads : {1, 2, 5}) {
    const auto pool = make_thread_pool(threads);
    ASSERT_EQ(pool->size(), threads);
    HeapContext context(pool.get());
    for (int job = 0; job < 2000; ++job) {
      std::vector<int> calls(job % 23);
      context.parallel_for(std::ssize(calls), [&](int64_t task, int) { ++calls[task]; });
      ASSERT_THAT(calls, testing::Each(1));
    }
  }
}

TEST(ThreadPool, GivesTasksThatOverlapDifferentWorkers) {
  const auto pool = make_thread_pool(4);
  HeapContext context(pool.get());
  std::vector<std::atomic<bool>> busy(4);
  context.parallel_for(200, [&](int64_t, int worker) {
    EXPECT_FALSE(busy.at(worker).exchange(true));
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    busy.at(worker) = false;
  });
}

TEST(ThreadPool, WakesAllItsWorkersFromSleep) {
  const auto pool = make_thread_pool(3);
  HeapContext context(pool.get());
  for (int job = 0; job < 5; ++job) {
    std::atomic<int> arrived = 0;
    std::vector<int> workers(3);
    context.parallel_for(3, [&](int64_t task, int worker) {
      workers[task] = worker;
      for (++arrived; arrived < 3;) std::this_thread::yield();
    });
    EXPECT_THAT(workers, testing::UnorderedElementsAre(0, 1, 2));
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
}

TEST(ThreadPool, TakesOverTheShareOfAWorkerThatIsHeldUp) {
  const auto pool = make_thread_pool(2);
  HeapContext context(pool.get());
  std::atomic<int> started = 0;
  std::vector<int> tasks_of(2);
  context.parallel_for(10, [&](int64_t, int worker) {
    ++tasks_of[worker];
    if (started++ > 0) return;
    while (started < 10) std::this_thread::yield();
  });
  EXPECT_THAT(tasks_of, testing::UnorderedElementsAre(1, 9));
}

TEST(ThreadPool, WakesOnlyTheWorkersThatAJobHasTasksFor) {
  PoolCounts counts;
  const auto pool = make_thread_pool(32, &counts);
  HeapContext context(pool.get());
  context.parallel_for(32, [](int64_t, int) {});
  for (int job = 0; job < 5; ++job) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    counts.wake_ups = 0;
    context.parallel_for(3, [](int64_t, int) {});
    EXPECT_LE(counts.wake_ups, 2);
  }
}

TEST(ThreadPool, LooksForTasksAFewTimesForEachWorker) {
  constexpr int kThreads = 64;
  constexpr int kJobs = 50;
  PoolCounts counts;
  const auto pool = make_thread_pool(kThreads, &counts);
  HeapContext context(pool.get());
  for (int job = 0; job < kJobs; ++job) {
    std::atomic<int> arrived = 0;
    context.parallel_for(kThreads, [&](int64_t, int) {
      for (++arrived; arrived < kThreads;) std::this_thread::yield();
    });
  }
  EXPECT_GE(counts.looks, kJobs * kThreads);
  EXPECT_LT(counts.looks, kJobs * kThreads * kThreads / 4);
}

TEST(ThreadPool, ServesSeveralCallersAtOnceAndFromItsOwnTasks) {
  const auto pool = make_thread_pool(3);
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      HeapContext context(pool.get());
      for (int job = 0; job < 500; ++job) {
        std::vector<int> calls(job % 11);
        std::vector<std::atomic<bool>> busy(3);
        context.parallel_for(std::ssize(calls), [&](int64_t task, int worker) {
          EXPECT_FALSE(busy.at(worker).exchange(true));
          std::atomic<int> inner = 0;
          HeapContext(pool.get()).parallel_for(2, [&](int64_t, int) { ++inner; });
          calls[task] += inner;
          busy.at(worker) = false;
        });
        ASSERT_THAT(calls, testing::Each(2));
      }
    });
  }
}

TEST(ThreadPool, TheSharedOneIsOneUntilNothingHoldsIt) {
  std::shared_ptr<ThreadPool> pool = shared_thread_pool();
  EXPECT_EQ(shared_thread_pool(), pool);
  const std::weak_ptr<ThreadPool> watched = pool;
  pool.reset();
  EXPECT_TRUE(watched.expired());
}

}  // namespace
}  // namespace taper

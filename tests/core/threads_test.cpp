#include "core/threads.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "core/heap_context.h"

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

}  // namespace
}  // namespace taper

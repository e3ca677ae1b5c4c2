#include "core/context.h"

#include <gmock/gmock.h>

#include <vector>

#include "core/fail.h"
#include "runtime/heap_context.h"
#include "runtime/host_cpu.h"

namespace taper {
namespace {

// Runs tasks from last to first, as two workers in turn.
struct CountingPool : ThreadPool {
  int size() const override { return 2; }
  void run(int64_t count, Task task, void* context) override {
    ++runs;
    while (count-- > 0) task(context, count, static_cast<int>(count % 2));
  }
  int runs = 0;
};

std::vector<int64_t> task_order(Context& context, int64_t count) {
  std::vector<int64_t> order;
  context.parallel_for(count, [&](int64_t task, int worker) { order.push_back(10 * task + worker); });
  return order;
}

TEST(Context, RunsTasksInOrderWithoutAPool) {
  HeapContext context;
  EXPECT_EQ(context.workers(), 1);
  EXPECT_THAT(task_order(context, 3), testing::ElementsAre(0, 10, 20));
}

TEST(Context, UsesThePoolOnlyForSeveralTasks) {
  CountingPool pool;
  HeapContext context(&pool);
  EXPECT_THAT(task_order(context, 0), testing::IsEmpty());
  EXPECT_THAT(task_order(context, 1), testing::ElementsAre(0));
  EXPECT_EQ(pool.runs, 0);
  EXPECT_THAT(task_order(context, 3), testing::ElementsAre(20, 11, 0));
}

TEST(Context, RethrowsTheLowestTasksErrorAndStaysUsable) {
  CountingPool pool;
  HeapContext context(&pool);
  const auto body = [](int64_t task, int) {
    if (task >= 2) fail("task {}", task);
  };
  EXPECT_THAT([&] { context.parallel_for(5, body); }, testing::ThrowsMessage<Error>("task 2"));
  EXPECT_THAT(task_order(context, 2), testing::ElementsAre(11, 0));
}

TEST(Context, WhileMeasuringNotesTheMostScratchAndRunsNothing) {
  Context context(host_cpu(), {}, nullptr);
  context.measuring = true;
  EXPECT_EQ(context.scratch<float>(100), nullptr);
  context.scratch<double>(10);
  EXPECT_EQ(context.most_scratch, 400);
  context.run_tasks(1, [](int64_t, int) { ADD_FAILURE(); });
}

TEST(Context, EndsAUsersCancelledKernelByAnError) {
  HeapContext context;
  int64_t tasks_run = 0;
  const auto cancelling = [&](int64_t, int) { context.cancelled = ++tasks_run == 2; };
  EXPECT_THAT([&] { context.parallel_for(5, cancelling); },
              testing::ThrowsMessage<Error>("the call was cancelled"));
  EXPECT_EQ(tasks_run, 2);
}

TEST(FirstFailure, IsThatOfTheLowestPlaceInAnyOrder) {
  FirstFailure failure;
  EXPECT_TRUE(failure.status().ok());
  for (const int64_t place : {7, 3, 5}) failure.note(place, {"{} of {}", place, 9});
  EXPECT_THAT([&] { require_ok(failure.status()); }, testing::ThrowsMessage<Error>("3 of 9"));
  EXPECT_THAT([] { require_ok({"p is {}", 0.5}); }, testing::ThrowsMessage<Error>("p is 0.5"));
  EXPECT_THAT([] { require_ok("a model's {}"); }, testing::ThrowsMessage<Error>("a model's {}"));
}

TEST(Context, ReusesAlignedScratch) {
  HeapContext context;
  EXPECT_NE(context.scratch<float>(0), nullptr);
  void* large = context.scratch<double>(1000);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(large) % kAlignment, 0);
  EXPECT_EQ(context.scratch<char>(5), large);
  EXPECT_EQ(context.scratch<float>(2000), large);
}

}  // namespace
}  // namespace taper

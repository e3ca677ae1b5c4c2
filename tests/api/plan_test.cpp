// A plan needs nothing of the process that made it but its links, and its executor needs no heap.
#include <algorithm>
#include <cstring>

#include "api/heap.h"
#include "api/session_impl.h"
#include "core/threads.h"
#include "model_fixtures.h"
#include "runtime/body_runner.h"
#include "runtime/host_cpu.h"

namespace taper {
namespace {

// Hands out one block, piece by piece.
class FixedMemory final : public RunMemory {
 public:
  std::byte* take(int64_t bytes) {
    std::byte* const start = block_.reserve(kBytes) + used_;
    used_ += round_up(bytes, kAlignment);
    return used_ <= limit ? start : nullptr;
  }

  std::byte* arena(int64_t slot, int64_t bytes) override {
    Slot& kept = slots_.at(slot);
    if (bytes > kept.bytes) kept = {take(bytes), bytes};
    return kept.data;
  }

  void* output(int64_t /*index*/, const View& view) override {
    return take(view.numel() * static_cast<int64_t>(element_size(view.dtype)));
  }

  static constexpr int64_t kBytes = 1 << 23;
  int64_t limit = kBytes;

 private:
  struct Slot {
    std::byte* data = nullptr;
    int64_t bytes = -1;
  };

  Memory block_;
  int64_t used_ = 0;
  std::array<Slot, 32> slots_;
};

struct FixedContext : Context {
  FixedContext(ThreadPool* pool, FixedMemory& own)
      : Context(host_cpu(), threads_of(pool), from_memory), memory(own) {}

  static std::byte* from_memory(Context& context, int64_t bytes) {
    return static_cast<FixedContext&>(context).memory.take(bytes);
  }

  FixedMemory& memory;
};

class Plans : public testing::TestWithParam<RunnableFixture> {
 protected:
  Plans() {
    sizes = model.impl()->signature.bind(inputs, values_);
    plan = model.impl()->plan_for(sizes, nullptr);
    expected = session.run(model.sample_inputs());
    session.reset();
    for (size_t port = 0; port < inputs.size(); ++port) {
      inputs[port] = inputs[port].contiguous();
      session.impl().addresses[model.impl()->signature.position(port)] = inputs[port].data();
    }
  }

  Executor& bound_executor(const LinkedPlan& linked) {
    Executor& executor = Executor::create(linked, memory.take(Executor::state_bytes(*linked.plan)));
    require_ok(executor.bind(sizes));
    return executor;
  }

  void expect_the_sessions_bits(const Executor& executor) const {
    for (int64_t at = 0; at < std::ssize(expected); ++at) {
      if (!expected[at].defined() || expected[at].numel() == 0) continue;
      const View& got = executor.output(at);
      ASSERT_TRUE(std::ranges::equal(std::span(got.shape, got.rank), expected[at].shape()));
      EXPECT_EQ(std::memcmp(got.data, expected[at].data(), got.numel() * element_size(got.dtype)), 0) << at;
    }
  }

  const Model model = Model::load(model_fixture(GetParam().name));
  Session session{model, {.threads = 1, .pool = nullptr}};
  std::vector<Tensor> inputs = model.sample_inputs();
  std::span<const int64_t> sizes;
  std::shared_ptr<const HeapPlan> plan;
  std::vector<Tensor> expected;
  FixedMemory memory;

 private:
  std::vector<int64_t> values_;
};

TEST_P(Plans, RunFromACopyOfTheirBytesWithoutAllocating) {
  LinkedPlan linked = *plan;
  std::byte* const copy = memory.take(plan->plan->block_bytes);
  std::memcpy(copy, plan->plan, plan->plan->block_bytes);
  linked.plan = reinterpret_cast<const Plan*>(copy);
  linked.origins = {};
  // Whatever still pointed into the original would now go wrong.
  std::memset(const_cast<Plan*>(plan->plan), 0xEE, linked.plan->block_bytes);
  FixedContext context(nullptr, memory);

  const int64_t before = heap.allocations;
  Executor& executor = bound_executor(linked);
  require_ok(executor.run(context, memory, session.impl().addresses.data()));
  EXPECT_EQ(heap.allocations, before);
  expect_the_sessions_bits(executor);
}

TEST_P(Plans, RunOnTheLinksOfAnotherLoadOfTheModel) {
  const Model other = Model::load(model_fixture(GetParam().name));
  const std::shared_ptr<const HeapPlan> twin = other.impl()->plan_for(sizes, nullptr);
  LinkedPlan linked = *twin;
  linked.plan = plan->plan;
  FixedContext context(nullptr, memory);
  Executor& executor = bound_executor(linked);
  require_ok(executor.run(context, memory, session.impl().addresses.data()));
  expect_the_sessions_bits(executor);
}

TEST_P(Plans, FailByAStatusWhenMemoryRunsOut) {
  FixedContext context(nullptr, memory);
  Executor& executor = bound_executor(*plan);
  memory.limit = 0;
  EXPECT_STREQ(executor.run(context, memory, session.impl().addresses.data()).message, "out of memory");
}

const LinkedPlan* watched_plan = nullptr;

// Stands in for each kernel.
Status compare_scratch(Context& context, const KernelArg* args) {
  const Step& step = watched_plan->plan->steps[context.executor->step()];
  KernelFunction* const kernel = watched_plan->kernels[step.kernel];
  if (context.measuring) return kernel(context, args);
  const auto scratch_asked = [&](bool measuring) {
    context.most_scratch = 0;
    context.measuring = measuring;
    if (!measuring || step.takes_scratch) require_ok(kernel(context, args));
    return context.most_scratch;
  };
  const int64_t announced = scratch_asked(true);
  const int64_t taken = scratch_asked(false);
  // A body announces its own.
  if (kernel != flow_step) {
    EXPECT_EQ(taken, announced) << text("{}", watched_plan->origins[context.executor->step()]);
  }
  return {};
}

TEST_P(Plans, AnnounceTheScratchThatEachStepTakes) {
  const std::shared_ptr<ThreadPool> pool = make_thread_pool(3);
  const std::vector<KernelFunction*> watchers(plan->kernels.size(), compare_scratch);
  LinkedPlan linked = *plan;
  linked.kernels = watchers;
  watched_plan = plan.get();
  FixedContext context(pool.get(), memory);
  Executor& executor = bound_executor(linked);
  require_ok(executor.run(context, memory, session.impl().addresses.data()));
  expect_the_sessions_bits(executor);
}

INSTANTIATE_TEST_SUITE_P(Fixtures, Plans, testing::ValuesIn(kRunnableFixtures),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace taper

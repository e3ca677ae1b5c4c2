#include <atomic>
#include <cstdlib>
#include <new>

#include "model_fixtures.h"

namespace {

std::atomic<int64_t> allocation_count = 0;

void* counted_or_null(size_t size, std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) {
  ++allocation_count;
  void* memory = nullptr;
  return posix_memalign(&memory, std::max(static_cast<size_t>(alignment), sizeof(void*)), size) == 0
             ? memory
             : nullptr;
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

}  // namespace

// Every form, since under a sanitizer the others do not forward to the plain one.
void* operator new(size_t size) { return or_throw(counted_or_null(size)); }
void* operator new[](size_t size) { return or_throw(counted_or_null(size)); }
void* operator new(size_t size, const std::nothrow_t&) noexcept { return counted_or_null(size); }
void* operator new[](size_t size, const std::nothrow_t&) noexcept { return counted_or_null(size); }
void* operator new(size_t size, std::align_val_t to) { return or_throw(counted_or_null(size, to)); }
void* operator new[](size_t size, std::align_val_t to) { return or_throw(counted_or_null(size, to)); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void operator delete[](void* memory, size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete[](void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept { std::free(memory); }
void operator delete[](void* memory, size_t, std::align_val_t) noexcept { std::free(memory); }

namespace taper {
namespace {

int64_t allocations_to_make(const std::vector<Tensor>& outputs) {
  const int64_t before = allocation_count;
  std::vector<Tensor> copies(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].defined()) copies[i] = Tensor::empty(outputs[i].dtype(), outputs[i].shape());
  }
  return allocation_count - before;
}

class Allocation : public testing::TestWithParam<RunnableFixture> {};

TEST_P(Allocation, OfASecondCallIsItsOutputsAlone) {
  const Model model = Model::load(model_fixture(GetParam().name));
  const std::vector<Tensor> inputs = model.sample_inputs();
  for (const int threads : {1, 3}) {
    Session session(model, {.threads = threads, .pool = nullptr});
    const int64_t allowed = allocations_to_make(session.run(inputs));
    ASSERT_GT(allowed, 0) << "allocations are not being counted";

    const int64_t before = allocation_count;
    session.run(inputs);
    const int64_t made = allocation_count - before;
    EXPECT_LE(made, allowed) << "threads: " << threads;
  }
}

INSTANTIATE_TEST_SUITE_P(Fixtures, Allocation, testing::ValuesIn(kRunnableFixtures));

}  // namespace
}  // namespace taper

#include "runtime/heap_executor.h"

#include <algorithm>

#include "core/fail.h"

namespace taper {
namespace {

class HeapRunMemory final : public RunMemory {
 public:
  HeapRunMemory(Workspace& workspace, std::span<Tensor> outputs) : workspace_(workspace), outputs_(outputs) {}

  std::byte* arena(int64_t slot, int64_t bytes) override {
    while (std::ssize(workspace_.arenas) <= slot) workspace_.arenas.emplace_back();
    return workspace_.arenas[slot].reserve(bytes);
  }

  void* output(int64_t index, const View& view) override {
    Tensor& tensor = outputs_[index];
    const Extents shape(view.shape, view.rank);
    if (!tensor.defined()) tensor = new_output(view);
    if (tensor.dtype() != view.dtype || !std::ranges::equal(tensor.shape(), shape)) {
      fail("output_{} is {}{}, but the tensor for it is {}{}", index, view.dtype, shape, tensor.dtype(),
           tensor.shape());
    }
    return tensor.data();
  }

 private:
  // When several large blocks are freed together, the allocator hands them back to the system. Faulting them
  // in again would take ten times as long as writing them.
  Tensor new_output(const View& view) {
    constexpr int64_t kSmallestKept = 1 << 17;
    constexpr int64_t kLargestKept = 1 << 25;
    const Extents shape(view.shape, view.rank);
    const int64_t bytes = checked_mul(view.numel(), static_cast<int64_t>(element_size(view.dtype)));
    if (outputs_.size() == 1 || bytes < kSmallestKept || bytes > kLargestKept ||
        kept_ == workspace_.outputs.size())
      return Tensor::empty(view.dtype, shape);
    std::shared_ptr<Memory>& kept = workspace_.outputs[kept_++];
    if (kept.use_count() != 1) kept = std::make_shared<Memory>();
    // Taking a reference orders this call's writes after the last holder's reads.
    std::shared_ptr<const void> owner = kept;
    return Tensor::wrap(kept->reserve(bytes), view.dtype, shape, {}, std::move(owner));
  }

  Workspace& workspace_;
  std::span<Tensor> outputs_;
  size_t kept_ = 0;
};

}  // namespace

HeapPlan::HeapPlan() = default;
HeapPlan::~HeapPlan() = default;

HeapExecutor::HeapExecutor(const LinkedPlan& plan)
    : executor_(Executor::create(plan, state_.reserve(Executor::state_bytes(*plan.plan)))) {}

bool HeapExecutor::bind(std::span<const int64_t> symbols) {
  if (!executor_.bind(symbols).ok()) return false;
  require_ok(executor_.lay_out());
  return true;
}

std::vector<Tensor> HeapExecutor::run(Workspace& workspace, std::span<void* const> inputs) {
  std::vector<Tensor> outputs(executor_.linked().plan->outputs.size());
  run(workspace, inputs, outputs);
  return outputs;
}

void HeapExecutor::run(Workspace& workspace, std::span<void* const> inputs, std::span<Tensor> outputs) {
  HeapRunMemory memory(workspace, outputs);
  try {
    require_ok(executor_.run(workspace.context, memory, inputs.data()));
  } catch (const Error& error) {
    std::string places;
    for (const Executor* in = workspace.context.executor; in != nullptr; in = in->outer()) {
      if (in->step() >= 0) append(places, "\n  in {}", in->linked().origins[in->step()]);
    }
    fail("{}{}", error.what(), places);
  }
}

}  // namespace taper

#include "runtime/heap_executor.h"

#include <algorithm>

#include "core/fail.h"

namespace taper {
namespace {

class HeapRunMemory final : public RunMemory {
 public:
  HeapRunMemory(std::vector<Memory>& arenas, std::span<Tensor> outputs)
      : arenas_(arenas), outputs_(outputs) {}

  std::byte* arena(int64_t slot, int64_t bytes) override {
    while (std::ssize(arenas_) <= slot) arenas_.emplace_back();
    return arenas_[slot].reserve(bytes);
  }

  void* output(int64_t index, const View& view) override {
    Tensor& tensor = outputs_[index];
    const Extents shape(view.shape, view.rank);
    if (!tensor.defined()) tensor = Tensor::empty(view.dtype, shape);
    if (tensor.dtype() != view.dtype || !std::ranges::equal(tensor.shape(), shape)) {
      fail("output_{} is {}{}, but the tensor for it is {}{}", index, view.dtype, shape, tensor.dtype(),
           tensor.shape());
    }
    return tensor.data();
  }

 private:
  std::vector<Memory>& arenas_;
  std::span<Tensor> outputs_;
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
  HeapRunMemory memory(workspace.arenas, outputs);
  try {
    require_ok(executor_.run(workspace.context, memory, inputs));
  } catch (const Error& error) {
    std::string places;
    for (const Executor* in = workspace.context.executor; in != nullptr; in = in->outer()) {
      if (in->step() >= 0) append(places, "\n  in {}", in->linked().origins[in->step()]);
    }
    fail("{}{}", error.what(), places);
  }
}

}  // namespace taper

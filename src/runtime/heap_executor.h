// Plans and executors on a host: their memory is on the heap, and their failures are Errors.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/executor.h"
#include "runtime/heap_context.h"
#include "taper/tensor.h"

namespace taper {

// It owns the plan and the tables beside it.
struct HeapPlan : LinkedPlan {
  HeapPlan();
  HeapPlan(const HeapPlan&) = delete;
  HeapPlan& operator=(const HeapPlan&) = delete;
  ~HeapPlan();

  Plan& edit() { return *reinterpret_cast<Plan*>(storage.data()); }

  std::string storage;
  std::span<const int64_t> constant_ids;  // what each constant is, to whoever made the plan
  std::vector<Tensor> constants;
  std::shared_ptr<const void> owned;  // its bodies
};

// What executors that never run at the same time can share.
struct Workspace {
  explicit Workspace(ThreadPool* pool = nullptr) : context(pool) {}

  HeapContext context;
  std::vector<Memory> arenas;  // by slot
  // The last call's large outputs, to use again once the caller has let them go.
  std::array<std::shared_ptr<Memory>, 16> outputs;
};

class HeapExecutor {
 public:
  // The plan must outlive it.
  explicit HeapExecutor(const LinkedPlan& plan);

  // Sets the inputs' symbols. Returns false if they break an assumption that the plan was made under.
  bool bind(std::span<const int64_t> symbols);

  // `inputs` point to contiguous tensors of the bound sizes.
  std::vector<Tensor> run(Workspace& workspace, std::span<void* const> inputs);

  // `outputs` has a place for each of the plan's: a contiguous tensor to write it to, or one that is not
  // defined.
  void run(Workspace& workspace, std::span<void* const> inputs, std::span<Tensor> outputs);

  int64_t arena_bytes() const { return executor_.arena_bytes(); }

 private:
  Memory state_;
  Executor& executor_;
};

}  // namespace taper

// Runs a Plan. It keeps the last call's sizes and arena layout, so a repeated shape goes straight to the
// kernels.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/context.h"
#include "core/view.h"
#include "runtime/arena.h"
#include "runtime/plan.h"

namespace taper {

// What executors that never run at the same time can share.
struct Workspace {
  explicit Workspace(ThreadPool* pool = nullptr) : context(pool) {}

  Context context;
  std::vector<Memory> arenas;  // one for each stage
};

class Executor {
 public:
  // The plan must outlive it.
  explicit Executor(const Plan& plan);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  // Sets the inputs' symbols. Returns false if they break an assumption that the plan was made under.
  bool bind(std::span<const int64_t> symbols);

  // An Error unless the assumptions with this Assumption::known_after hold.
  void require_assumptions(int64_t known_after) const;

  // `inputs` point to contiguous tensors of the bound sizes.
  std::vector<Tensor> run(Workspace& workspace, std::span<void* const> inputs);

  // The same in parts. `outputs` has a place for each of the plan's: a contiguous tensor to write it to, or
  // one that is not defined.
  void run(Context& context, std::vector<Memory>& arenas, std::span<void* const> inputs,
           std::span<Tensor> outputs);

  // One of the plan's views, as of the last run.
  const View& view(int64_t index) const { return views_[index]; }

  // The arena's size at the bound sizes. For stages that depend on data, it is as of the last run.
  int64_t arena_bytes() const;

 private:
  const Assumption* broken_assumption(int64_t known_after) const;
  void lay_out(int64_t stage);
  void read_symbol(int64_t stage);
  void attach_memory(int64_t stage, Memory& memory, std::span<void* const> inputs, std::span<Tensor> outputs);
  void run_steps(int64_t stage, Context& context);

  const Plan& plan_;
  bool bound_ = false;
  std::vector<int64_t> values_;  // of Plan::exprs
  std::vector<int64_t> numbers_;
  std::vector<int64_t> offsets_;      // of the buffers, in their stage's arena
  std::vector<int64_t> arena_bytes_;  // of each stage
  std::vector<std::byte*> addresses_;
  std::vector<View> views_;
  std::vector<KernelArg> args_;
  ArenaLayout layout_;
};

}  // namespace taper

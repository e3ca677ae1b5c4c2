// Runs a Plan, with no heap and no exceptions. It keeps the last call's sizes and arena layout, so a repeated
// shape goes straight to the kernels.
#pragma once

#include <cstdint>
#include <span>

#include "core/context.h"
#include "core/view.h"
#include "runtime/arena.h"
#include "runtime/plan.h"

namespace taper {

// Where a run's memory comes from. It is asked when a stage begins, never by a kernel, and gives null if it
// has none.
class RunMemory {
 public:
  // Aligned to kAlignment. It takes the place of what this slot gave last, and lasts while others are asked
  // for.
  virtual std::byte* arena(int64_t slot, int64_t bytes) = 0;

  // Contiguous, for the view's dtype and shape.
  virtual void* output(int64_t index, const View& view) = 0;

 protected:
  ~RunMemory() = default;
};

// An exception from a user's kernel or from the RunMemory passes through it, and leaves it fit to run again.
class Executor {
 public:
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  // It lives wholly in `state`, which has state_bytes and is aligned to 8, and needs no destructor. `linked`
  // must outlive it.
  static Executor& create(const LinkedPlan& linked, std::byte* state);
  static int64_t state_bytes(const Plan& plan);

  // Sets the inputs' symbols. It fails if they break an assumption that the plan was made under.
  Status bind(std::span<const int64_t> symbols);

  // Works out the sizes that those decide. run() does so where this was not called.
  Status lay_out();

  // Once it is laid out. What depends on data is as of the last run.
  int64_t arena_bytes() const;

  // What the kernels will ask of this context, up to the first size that depends on data. Once it is laid
  // out.
  int64_t scratch_bytes(Context& context);

  // `inputs` point to contiguous tensors of the bound sizes. After a failure, Context::executor is where it
  // was.
  Status run(Context& context, RunMemory& memory, void* const* inputs);

  // The same for a body, from a step of Context::executor.
  Status run_as_body(Context& context, void* const* inputs);

  const LinkedPlan& linked() const { return linked_; }
  const Executor* outer() const { return outer_; }
  int64_t step() const { return step_; }  // the one that is running or has failed, or -1

  // As of the last run.
  const View& output(int64_t index) const { return views_[plan_.outputs[index]]; }

  int64_t value(SymInt size) const { return value_of(size, values_); }  // once it is bound

  // Plan::body_state_bytes, which start as zeros.
  std::byte* body_state() const { return body_state_; }

  const Executor* last_branch = nullptr;  // the body that its last cond took
  int64_t body_bytes = 0;                 // the arenas of the bodies that were last measured

 private:
  explicit Executor(const LinkedPlan& linked);

  Status check(int64_t known_after) const;
  Status lay_out_stage(ptrdiff_t stage);
  int64_t measure_scratch(ptrdiff_t stage, Context& context);
  bool attach_memory(ptrdiff_t stage, void* const* inputs);
  Status run_steps(ptrdiff_t stage, Context& context);
  Status run_stages(Context& context, void* const* inputs);

  const LinkedPlan& linked_;
  const Plan& plan_;
  RunMemory* memory_ = nullptr;
  Executor* outer_ = nullptr;
  ptrdiff_t first_slot_ = 0;
  ptrdiff_t step_ = -1;
  bool bound_ = false;
  bool laid_out_ = false;
  int measured_workers_ = 0;  // what first_scratch_ is for
  int64_t first_scratch_ = 0;

  std::byte* body_state_;
  int64_t* values_;  // of Plan::exprs
  int64_t* numbers_;
  int64_t* offsets_;      // of the buffers, in their stage's arena
  int64_t* arena_bytes_;  // of each stage
  ArenaLayout::Block* blocks_;
  std::byte** addresses_;
  View* views_;
  KernelArg* args_;
};

}  // namespace taper

#include "runtime/executor.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>
#include <utility>

#include "core/dtype.h"
#include "core/sizes/symbols.h"

namespace taper {
namespace {

constexpr const char* kTooLargeMessage = "a size is too large";

template <class T>
constexpr int64_t bytes_of_array(ptrdiff_t count) {
  return (count * static_cast<int64_t>(sizeof(T)) + 7) & -8;
}

template <class T>
T* take_array(std::byte*& free, ptrdiff_t count) {
  return reinterpret_cast<T*>(std::exchange(free, free + bytes_of_array<T>(count)));
}

}  // namespace

// The arrays that the constructor takes.
int64_t Executor::state_bytes(const Plan& plan) {
  const ptrdiff_t buffers = plan.buffers.size();
  return bytes_of_array<Executor>(1) + plan.body_state_bytes +
         bytes_of_array<int64_t>(plan.exprs.size() + plan.numbers.size() + buffers + plan.stages.size()) +
         bytes_of_array<ArenaLayout::Block>(buffers) + bytes_of_array<std::byte*>(buffers) +
         bytes_of_array<View>(plan.views.size()) + bytes_of_array<KernelArg>(plan.operands.size());
}

Executor& Executor::create(const LinkedPlan& linked, std::byte* state) {
  std::memset(state, 0, state_bytes(*linked.plan));
  return *new (state) Executor(linked);
}

Executor::Executor(const LinkedPlan& linked) : linked_(linked), plan_(*linked.plan) {
  std::byte* free = reinterpret_cast<std::byte*>(this) + bytes_of_array<Executor>(1);
  body_state_ = take_array<std::byte>(free, plan_.body_state_bytes);
  values_ = take_array<int64_t>(free, plan_.exprs.size());
  numbers_ = take_array<int64_t>(free, plan_.numbers.size());
  offsets_ = take_array<int64_t>(free, plan_.buffers.size());
  arena_bytes_ = take_array<int64_t>(free, plan_.stages.size());
  blocks_ = take_array<ArenaLayout::Block>(free, plan_.buffers.size());
  addresses_ = take_array<std::byte*>(free, plan_.buffers.size());
  views_ = take_array<View>(free, plan_.views.size());
  args_ = take_array<KernelArg>(free, plan_.operands.size());

  View* view = views_;
  for (const PlannedView& planned : plan_.views) {
    const int64_t* shape = numbers_ + planned.numbers + 1;
    *view++ = {nullptr, shape, shape + planned.rank, planned.rank, planned.dtype};
  }
  KernelArg* arg = args_;
  for (const Operand& operand : plan_.operands) {
    const void* data = nullptr;
    switch (operand.kind) {
      case Operand::Kind::kNone: break;
      case Operand::Kind::kViews: data = views_ + operand.first; break;
      case Operand::Kind::kNumbers: data = numbers_ + operand.first; break;
      case Operand::Kind::kBytes: data = &plan_.bytes[operand.first]; break;
      case Operand::Kind::kObject: data = linked.objects[operand.first]; break;
      case Operand::Kind::kLoops: data = linked.loops.data();
    }
    *arg++ = {data, operand.count};
  }
}

Status Executor::bind(std::span<const int64_t> symbols) {
  const int64_t* row = plan_.symbols.begin();
  for (const int64_t value : symbols) {
    if (std::exchange(values_[*row++], value) != value) bound_ = false;
  }
  if (bound_) return {};
  laid_out_ = false;
  if (!linked_.evaluate({plan_.exprs.begin(), plan_.exprs.end()}, 0, values_)) return kIntegerTooWide;
  const Status status = check(-1);
  bound_ = status.ok();
  return status;
}

Status Executor::check(int64_t known_after) const {
  for (const Check& assumed : plan_.checks) {
    if (assumed.known_after == known_after && value_of(assumed.condition, values_) == 0)
      return &plan_.bytes[assumed.message];
  }
  return {};
}

Status Executor::lay_out() {
  if (laid_out_) return {};
  measured_workers_ = 0;
  const Status status = lay_out_stage(0);
  laid_out_ = status.ok();
  return status;
}

Status Executor::lay_out_stage(ptrdiff_t stage) {
  const Stage& begin = plan_.stages[stage];
  const Stage& end = plan_.stages[stage + 1];
  const SymInt* const numbers = plan_.numbers.begin();
  for (ptrdiff_t at = begin.numbers; at < end.numbers; ++at) numbers_[at] = value_of(numbers[at], values_);
  // Kernels count elements in int64, and a broadcast view can be far larger than its buffer.
  for (View& view : std::span(views_ + begin.views, views_ + end.views)) {
    view.data = nullptr;
    int64_t count = 1;
    for (const int64_t size : std::span(view.shape, view.rank)) {
      if (size < 0) return {"a tensor would have the negative size {}", size};
      if (__builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count)) return kTooLargeMessage;
    }
    if (count > kMaxSize) return {"a tensor would have {} elements", count};
  }
  ArenaLayout layout(blocks_);
  for (ptrdiff_t round = Buffer::kRounds - 1; round >= 0; --round) {
    for (ptrdiff_t at = begin.buffers; at < end.buffers; ++at) {
      const Buffer& buffer = plan_.buffers[at];
      if (buffer.kind != Buffer::Kind::kArena || buffer.index != round) continue;
      offsets_[at] =
          layout.place(value_of(buffer.bytes, values_), buffer.first_step, buffer.last_step, round == 0);
    }
  }
  arena_bytes_[stage] = layout.size();
  return layout.size() < ArenaLayout::kTooLarge ? Status() : kTooLargeMessage;
}

int64_t Executor::arena_bytes() const {
  int64_t total = 0;
  for (const int64_t bytes : std::span(arena_bytes_, plan_.stages.size())) total += bytes;
  return total;
}

int64_t Executor::measure_scratch(ptrdiff_t stage, Context& context) {
  context.executor = this;
  context.most_scratch = body_bytes = 0;
  context.measuring = true;
  for (ptrdiff_t at = plan_.stages[stage].steps; at < plan_.stages[stage + 1].steps; ++at) {
    const Step& step = plan_.steps[at];
    if (!step.takes_scratch) continue;
    // What fails here fails in the run too.
    step_ = at;
    static_cast<void>(linked_.kernels[step.kernel](context, args_ + step.operands));
  }
  step_ = -1;
  context.measuring = false;
  return context.most_scratch;
}

int64_t Executor::scratch_bytes(Context& context) {
  if (measured_workers_ != context.workers()) first_scratch_ = measure_scratch(0, context);
  measured_workers_ = context.workers();
  return first_scratch_;
}

bool Executor::attach_memory(ptrdiff_t stage, void* const* inputs) {
  const Stage& begin = plan_.stages[stage];
  const Stage& end = plan_.stages[stage + 1];
  std::byte* const arena = memory_->arena(first_slot_ + stage, arena_bytes_[stage]);
  if (arena == nullptr) return false;
  const Buffer* const buffers = plan_.buffers.begin();
  for (ptrdiff_t at = begin.buffers; at < end.buffers; ++at) {
    const Buffer& buffer = buffers[at];
    const void* address = nullptr;
    switch (buffer.kind) {
      case Buffer::Kind::kUnused: break;
      case Buffer::Kind::kArena: address = arena + offsets_[at]; break;
      case Buffer::Kind::kInput: address = inputs[buffer.index]; break;
      case Buffer::Kind::kConstant: address = linked_.constant_data[buffer.index]; break;
      case Buffer::Kind::kLiteral: address = &buffer.index; break;
      case Buffer::Kind::kOutput:
        address = memory_->output(buffer.index, output(buffer.index));
        if (address == nullptr && output(buffer.index).numel() > 0) return false;
    }
    addresses_[at] = static_cast<std::byte*>(const_cast<void*>(address));
  }
  const PlannedView* const planned = plan_.views.begin();
  for (ptrdiff_t at = begin.views; at < end.views; ++at) {
    const PlannedView& view = planned[at];
    // In integers, because an empty view may start outside its buffer.
    const auto offset = static_cast<uintptr_t>(numbers_[view.numbers]) * element_size(view.dtype);
    views_[at].data = std::bit_cast<std::byte*>(reinterpret_cast<uintptr_t>(addresses_[view.buffer]) +
                                                static_cast<uintptr_t>(offset));
  }
  return true;
}

Status Executor::run_steps(ptrdiff_t stage, Context& context) {
  const Step* const steps = plan_.steps.begin();
  const ptrdiff_t end = plan_.stages[stage + 1].steps;
  for (step_ = plan_.stages[stage].steps; step_ < end; ++step_) {
    const Step& step = steps[step_];
    if (step.kernel == Step::kRemoved) continue;
    const Status status = linked_.kernels[step.kernel](context, args_ + step.operands);
    // Tasks may have been left out, so nothing must read the results.
    if (context.is_cancelled()) return Context::kCancelledMessage;
    if (!status.ok()) return status;
  }
  step_ = -1;
  return {};
}

Status Executor::run_stages(Context& context, void* const* inputs) {
  step_ = -1;
  context.executor = this;
  for (ptrdiff_t stage = 0; stage + 1 < plan_.stages.size(); ++stage) {
    const Stage& begin = plan_.stages[stage];
    if (stage > 0) {
      std::memcpy(&values_[begin.symbol], views_[begin.source].data, sizeof(int64_t));
      if (!linked_.evaluate({plan_.exprs.begin(), plan_.exprs.end()}, begin.symbol, values_))
        return kIntegerTooWide;
      if (const Status status = check(begin.symbol); !status.ok()) return status;
    }
    if (const Status status = stage > 0 ? lay_out_stage(stage) : lay_out(); !status.ok()) return status;
    const int64_t scratch = stage > 0 ? measure_scratch(stage, context) : scratch_bytes(context);
    if (!attach_memory(stage, inputs) || context.reserve_scratch(scratch) == nullptr) return "out of memory";
    if (const Status status = run_steps(stage, context); !status.ok()) return status;
  }
  context.executor = outer_;
  return {};
}

Status Executor::run(Context& context, RunMemory& memory, void* const* inputs) {
  memory_ = &memory;
  context.measuring = false;
  return run_stages(context, inputs);
}

// Bodies that lie equally deep never run at the same time, so they share their slots.
Status Executor::run_as_body(Context& context, void* const* inputs) {
  if (context.is_cancelled()) return Context::kCancelledMessage;
  outer_ = context.executor;
  memory_ = outer_->memory_;
  first_slot_ = outer_->first_slot_ + outer_->plan_.stages.size() - 1;
  return run_stages(context, inputs);
}

}  // namespace taper

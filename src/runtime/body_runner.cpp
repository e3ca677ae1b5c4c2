#include "runtime/body_runner.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/layout/copy.h"
#include "runtime/executor.h"

namespace taper {
namespace {

// A flow's state is this, the bodies' inputs, and then the state of each body.
struct FlowState {
  alignas(int64_t) std::array<Executor*, 2> bodies;  // null until the first run
};

int64_t bytes_before_bodies(int64_t inputs) {
  return static_cast<int64_t>(sizeof(FlowState) + inputs * sizeof(int64_t));
}

std::byte* slice_at(const View& stacked, int64_t index) {
  return stacked.data + index * stacked.stride(0) * static_cast<int64_t>(element_size(stacked.dtype));
}

class FlowRun {
 public:
  FlowRun(Context& context, const KernelArg* args)
      : context_(context),
        operands_(args[3].items<View>()),
        symbols_(args[4].items<int64_t>()),
        results_(args + 5) {
    std::memcpy(static_cast<void*>(&flow_), args[0].data, sizeof(flow_));
    std::byte* free = context.executor->body_state() + flow_.state;
    state_ = reinterpret_cast<FlowState*>(free);
    inputs_ = {reinterpret_cast<void**>(state_ + 1), static_cast<size_t>(flow_.results) + operands_.size()};
    free += bytes_before_bodies(std::ssize(inputs_));
    for (size_t at = 0; at < state_->bodies.size() && state_->bodies[at] == nullptr; ++at) {
      const auto* const body = static_cast<const LinkedPlan*>(args[1 + at].data);
      if (body == nullptr) break;
      state_->bodies[at] = &Executor::create(*body, free);
      free += Executor::state_bytes(*body->plan);
    }
  }

  // Only a compiled model, which is lent its memory ahead of the run, lists the step as taking scratch.
  void measure() {
    Executor& outer = *context_.executor;
    int64_t scratch = context_.most_scratch;
    for (Executor* const body : state_->bodies) {
      if (body == nullptr || !body->bind(symbols_).ok() || !body->lay_out().ok()) continue;
      scratch = std::max(scratch, body->scratch_bytes(context_));
      outer.body_bytes += body->arena_bytes() + body->body_bytes;
    }
    context_.executor = &outer;
    context_.measuring = true;
    context_.most_scratch = scratch;
  }

  Status run() {
    void** input = inputs_.data();
    for (int64_t at = 0; at < flow_.results; ++at) *input++ = results_[at].view().data;
    for (const View& operand : operands_) *input++ = operand.data;
    for (int64_t at = 0; at < flow_.carried; ++at)
      kernels::copy(context_, operands_[at], results_[at].view());
    if (flow_.kind == Flow::Kind::kScan) return run_scan();
    return flow_.kind == Flow::Kind::kWhile ? run_while() : run_cond();
  }

 private:
  // A body is bound only once it runs, since what it assumes need not hold otherwise.
  Status run_body(size_t which, bool first_time) {
    Executor& body = *state_->bodies[which];
    const Status status = first_time ? body.bind(symbols_) : Status();
    return status.ok() ? body.run_as_body(context_, inputs_.data()) : status;
  }

  Status run_cond() {
    const size_t which = *operands_[0].as<uint8_t>() != 0 ? 0 : 1;
    context_.executor->last_branch = state_->bodies[which];
    return run_body(which, true);
  }

  Status run_while() {
    for (bool first = true;; first = false) {
      if (const Status status = run_body(0, first); !status.ok()) return status;
      if (*state_->bodies[0]->output(0).as<uint8_t>() == 0) return {};
      if (const Status status = run_body(1, first); !status.ok()) return status;
    }
  }

  Status run_scan() {
    for (int64_t step = 0; step < operands_[flow_.carried].size(0); ++step) {
      for (int64_t at = flow_.carried; at < flow_.results; ++at)
        inputs_[at] = slice_at(results_[at].view(), step);
      for (int64_t at = flow_.carried; at < flow_.carried + flow_.sliced; ++at)
        inputs_[flow_.results + at] = slice_at(operands_[at], step);
      if (const Status status = run_body(0, step == 0); !status.ok()) return status;
    }
    return {};
  }

  Context& context_;
  Flow flow_;
  std::span<const View> operands_;
  std::span<const int64_t> symbols_;
  const KernelArg* results_;
  FlowState* state_;
  std::span<void*> inputs_;
};

}  // namespace

int64_t flow_state_bytes(const LinkedPlan& first, const LinkedPlan* second, int64_t inputs) {
  return bytes_before_bodies(inputs) + Executor::state_bytes(*first.plan) +
         (second != nullptr ? Executor::state_bytes(*second->plan) : 0);
}

Status flow_step(Context& context, const KernelArg* args) {
  FlowRun flow(context, args);
  if (!context.measuring) return flow.run();
  flow.measure();
  return {};
}

Status branch_output_step(Context& context, const KernelArg* args) {
  kernels::copy(context, context.executor->last_branch->output(args[0].number()), args[3].view());
  return {};
}

}  // namespace taper

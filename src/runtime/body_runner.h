// Runs branches and loops. Each body is a Plan, whose Executor lives in the state of the one around it.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/plan.h"

namespace taper {

// What a step that runs bodies is, as a list of numbers. The bodies' plans have no constants, and their
// inputs are the step's results and then its operands, all contiguous. Their outputs stay in their arena.
struct Flow {
  enum class Kind : int64_t {
    kCond,
    kWhile,
    kScan
  };  // NOLINT(performance-enum-size): it is one of the numbers

  Kind kind = Kind::kCond;
  int64_t results = 0;
  int64_t carried = 0;  // the first results, which start as the first operands
  int64_t sliced = 0;   // the operands after those. A cond's predicate is its first.
  int64_t state = 0;    // where it begins in Executor::body_state
};

// `inputs` counts the step's results and operands. The second body may be null.
int64_t flow_state_bytes(const LinkedPlan& first, const LinkedPlan* second, int64_t inputs);

// (Flow, LinkedPlan first, LinkedPlan? second, Tensor[] operands, int[] symbols, a Tensor for each result)
// The bodies are the two branches; a loop's condition and its step; or only the step.
Status flow_step(Context& context, const KernelArg* args);

// The kernel of taper::branch_output, which copies an output of the branch that ran last.
Status branch_output_step(Context& context, const KernelArg* args);

}  // namespace taper

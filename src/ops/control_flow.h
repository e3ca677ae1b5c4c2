// Branches and loops. A node of theirs points to its Bodies, which take the node's `operands` as inputs.
#pragma once

#include "graph/body.h"

namespace taper {

// taper::cond(Tensor[] operands, Any if_true, Any if_false, Tensor predicate, SymInt[] sizes)
//   Its results are the first outputs of the branch that runs. `sizes` is their ranks and sizes, in turn.
// taper::while(Tensor[] operands, Any goes_on, Any step)
//   Its results are the last values of the operands that `step` writes.
// taper::scan(Tensor[] operands, Any step, int sliced)
//   Likewise, and then each of the outputs, stacked. A step gets one slice of the first `sliced` operands.
// taper::branch_output(int index, SymInt[] size, ScalarType dtype)
//   An output of the last cond's branch, whose size was not known before that ran.
extern const Operator kCond, kWhile, kScan, kBranchOutput;

// One value for each output of the branches, whose sizes may differ.
Values cond(Value predicate, const Body& if_true, const Body& if_false, Values operands);

Values while_loop(const Body& goes_on, const Body& step, Values operands);
Values scan(const Body& step, Values operands, int64_t sliced);

}  // namespace taper

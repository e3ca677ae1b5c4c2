// The kernels that the planner itself puts in plans.
#pragma once

#include "runtime/kernel_arg.h"

namespace taper {

// (Tensor from, Tensor to)
Status copy_step(Context& context, const KernelArg* args);

// (Instruction[] program, the plan's loops, Tensor[] inputs, Tensor out)
Status chain_step(Context& context, const KernelArg* args);

// (Scalar number, Tensor out)
Status number_step(Context& context, const KernelArg* args);

// `word` is an integer, or the bits of a double. The element is in the result's first bytes.
int64_t element_bits(int64_t word, DType dtype);

}  // namespace taper

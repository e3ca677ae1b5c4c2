// The arguments that a program was exported with.
#pragma once

#include <vector>

#include "formats/program.h"
#include "formats/pytree.h"
#include "formats/zip.h"
#include "taper/tensor.h"

namespace taper {

// `entry` is the torch.save of (args, kwargs). Gives a tensor for each user's input that is a kValue.
std::vector<Tensor> read_sample_inputs(const ZipEntry& entry, const Program& program,
                                       const Pytree& arguments);

}  // namespace taper

// Turns the --calibrate arguments of a command into the inputs of several calls.
#pragma once

#include "quantize/quantize.h"
#include "shared/inputs.h"

namespace taper::cli {

// An argument is as for gather_inputs, or a folder of such files. A call ends where an input comes again, and
// an input that is given only once, as NAME=VALUE, serves in every call. The tensors lie in `files`.
std::vector<quant::Sample> gather_samples(const Model& model, std::span<const std::string> arguments,
                                          OpenFiles& files, const MediaDecoder& decoder);

}  // namespace taper::cli

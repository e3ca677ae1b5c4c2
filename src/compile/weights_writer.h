// Computes the blocks that a compiled model's weights store, and writes that file.
#pragma once

#include <string>

#include "compile/assembly.h"

namespace taper::compile {

// The same models and options give the same bytes. Returns how many.
int64_t write_weights(const Assembly& assembly, int64_t fingerprint, const std::string& path);

}  // namespace taper::compile

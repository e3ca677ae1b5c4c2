// The safetensors format.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/platform.h"
#include "taper/tensor.h"

namespace taper {

// The tensors own their memory, unless `in_place`: then they are read-only, and `bytes` must outlive them.
// `label` names the file in errors.
std::vector<NamedTensor> read_safetensors(Bytes bytes, std::string_view label, bool in_place = false);

// Writes the file whole or not at all. Tensors may have any strides; undefined ones are left out.
void write_safetensors(const std::string& path, std::span<const NamedTensor> tensors);

}  // namespace taper

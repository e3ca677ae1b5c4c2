// What `taper run --top` prints.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "taper/model.h"

namespace taper::cli {

// Of the first output of floats. `labels` is a file, or else one of the archive's extra files.
void print_top_classes(const Model& model, std::span<const Tensor> outputs, int64_t count,
                       const std::optional<std::string>& labels);

}  // namespace taper::cli

// Writes a .pt2 archive again, with other numbers in some of its weights.
#pragma once

#include <span>
#include <string>

#include "core/platform.h"
#include "formats/pt2.h"
#include "formats/zip_writer.h"
#include "taper/tensor.h"

namespace taper {

struct NewWeight {
  int64_t input;  // its place in Program::inputs
  Tensor value;   // of the weight's dtype and shape
};

// The graph, the ties, the strides and every other entry stay as they are. `labels`, if there are any, become
// the extra file labels.txt. They and `archive` must outlive the writer.
void rewrite_pt2(Bytes archive, std::string_view program, std::span<const NewWeight> weights,
                 Unwrapper* unwrap, ZipWriter& writer, std::string_view labels = {});

// The same as a file, which is written whole or not at all.
void write_pt2(const std::string& path, Bytes archive, std::string_view program,
               std::span<const NewWeight> weights, Unwrapper* unwrap = unwrap_subclasses,
               std::string_view labels = {});

}  // namespace taper

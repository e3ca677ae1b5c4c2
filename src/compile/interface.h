// NAME.h, and the source behind it.
#pragma once

#include <string>
#include <vector>

#include "compile/image_writer.h"

namespace taper::compile {

struct Interface {
  // `c_types` is the text of device/c_types.h. `embedded_bytes` is 0 unless the weights are linked in.
  Interface(const std::string& name, const std::deque<CompiledProgram>& programs, const Assembly& assembly,
            const CompiledImage& image, std::string_view c_types, int64_t embedded_bytes);

  std::string header;
  std::string source;
  std::string weights_source;          // with embedded weights. It reads the file `weights`.
  std::vector<std::string> functions;  // that the header declares
};

}  // namespace taper::compile

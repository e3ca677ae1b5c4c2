// Writes the folder of a tailored build.
#pragma once

#include <filesystem>
#include <string>

#include "tailor/code_graph.h"
#include "tailor/kit.h"
#include "tailor/selection.h"

namespace taper::tailor {

struct BuildSettings {
  std::string cpu;  // one SIMD level, or empty for all
  Words objects;    // of operator libraries
  bool source_only = false;
};

// If it fails, `folder` stays as it was.
void write_build(const Selection& selection, const BuildSettings& settings, const Kit& kit,
                 const CodeGraph& code, const std::filesystem::path& folder);

}  // namespace taper::tailor

// The JavaScript around a model that is compiled to WebAssembly.
#pragma once

#include <deque>
#include <filesystem>
#include <string>

#include "compile/program.h"
#include "tailor/kit.h"

namespace taper::compile {

// Writes NAME.js, its types and package.json, and copies what it imports.
void write_web_module(const std::string& name, const std::deque<CompiledProgram>& programs,
                      const Shapes& shapes, const tailor::Kit& kit, const std::filesystem::path& folder);

}  // namespace taper::compile

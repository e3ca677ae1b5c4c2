// The CMake project that builds a compiled model from its sources, under any toolchain.
#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "compile/target.h"

namespace taper::compile {

struct Project {
  std::string name;
  std::string salt;
  std::string level;              // empty for all
  std::set<std::string> sources;  // within src/
  std::set<std::string> runner_sources;
  tailor::Words functions;
  tailor::Words libraries;        // the sources of users' operators
  std::filesystem::path scratch;  // where compile_libraries has been
  bool embeds = false;
  const Target* target = nullptr;
};

// Writes CMakeLists.txt, and copies the sources with all that they include.
void write_project(const Project& project, const tailor::Kit& kit, const std::filesystem::path& folder);

}  // namespace taper::compile

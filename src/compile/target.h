// The platforms other than this machine's that `taper compile` builds for, each with a toolchain file in
// cmake/.
#pragma once

#include <array>
#include <filesystem>
#include <string>

#include "tailor/kit.h"

namespace taper::compile {

struct Target {
  const char* name;
  const char* toolchain;
  const char* macro;  // that its compiler defines
  bool is_web;        // otherwise it is a microcontroller
};

inline constexpr auto kTargets = std::to_array<Target>({
    {"wasm", "wasm32-emscripten.cmake", "__wasm__", true},
    {"cortex-m4", "cortex-m4.cmake", "__ARM_ARCH_7EM__", false},
});

// Null for this machine, whose name is empty.
const Target* find_target(const std::string& name);

// Builds the project in `folder`, and leaves the library or the WebAssembly there. Returns that file's name.
std::string build_for(const Target& target, const std::string& name, const tailor::Kit& kit,
                      const std::filesystem::path& folder);

}  // namespace taper::compile

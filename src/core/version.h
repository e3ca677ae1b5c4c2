// taper's version. CMake and the Python package read it from here.
#pragma once

namespace taper {

inline constexpr const char* kVersion = "0.1.0";

}  // namespace taper

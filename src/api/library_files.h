// Loads users' operator libraries.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/library.h"

namespace taper {

// A shared object that defines taper_library. It stays loaded.
Library open_library(const std::string& path);

// The built-in entries, and then each library's in its own order.
Registry load_libraries(std::span<const std::string> paths);

}  // namespace taper

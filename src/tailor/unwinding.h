// A runner's unwinding tables are an eighth of it. They are stored deflated, and its main() inflates them.
#pragma once

#include <filesystem>

namespace taper::tailor {

// The runner is linked with cmake/runner.ld.
void deflate_unwinding_tables(const std::filesystem::path& runner);

}  // namespace taper::tailor

// Makes a linked runner smaller.
#pragma once

#include <filesystem>

namespace taper::tailor {

// They are an eighth of a tailored runner, whose main() inflates them. It is linked with cmake/runner.ld.
void deflate_unwinding_tables(const std::filesystem::path& runner);

// Only linkers and debuggers read them, and a stripped runner has nothing for those.
void drop_section_headers(const std::filesystem::path& runner);

}  // namespace taper::tailor

// Cuts one object file out of the kit's libraries, with only the code that a compiled model needs.
#pragma once

#include <string>
#include <vector>

#include "tailor/code_graph.h"

namespace taper::compile {

// Sections below `shared_end` go into groups that are named after them and `salt`, so that a program keeps
// one copy, however many compiled models have them. Only `exported` can be seen outside. There are no tables
// for unwinding, since nothing throws.
std::string object_of(const tailor::CodeGraph& code, const std::vector<size_t>& sections, size_t shared_end,
                      const std::string& salt, const std::vector<std::string>& exported);

}  // namespace taper::compile

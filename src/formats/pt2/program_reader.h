// Turns the JSON of an exported program into a Program: its graph, its signature and its constraints.
#pragma once

#include <string_view>

#include "core/region.h"
#include "formats/program.h"
#include "formats/pytree.h"

namespace taper {

// `program` and `trees` live in `region` and do not refer to `json`.
void read_program(std::string_view json, Region& region, Program& program, CallTrees& trees);

}  // namespace taper

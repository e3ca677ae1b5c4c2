// Compiles the operator libraries that `taper build --library` names.
#pragma once

#include "tailor/kit.h"

namespace taper::tailor {

// Loads each into this process and adds its entries to full_registry(). Returns the objects to link, from
// which the linker drops the entries that are not selected.
Words compile_libraries(const Words& sources, const Kit& kit, const std::filesystem::path& scratch);

}  // namespace taper::tailor

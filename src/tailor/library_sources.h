// Compiles the operator libraries that `taper build --library` names.
#pragma once

#include "tailor/kit.h"

namespace taper::tailor {

// Loads each into this process and adds its entries to full_registry(). Returns the objects to link, from
// which the linker drops the entries that are not selected.
// For a device, they also have a copy of each Kernel and Loop without its operator, named with kCopySuffix.
// The source that adds those to the Nth library is scratch/libraryN.cpp.
Words compile_libraries(const Words& sources, const Kit& kit, const std::filesystem::path& scratch,
                        bool for_device = false);
inline constexpr const char* kCopySuffix = "Copy";

}  // namespace taper::tailor

// Compares an archive's entries with their checksums.
#pragma once

#include <string>
#include <vector>

#include "core/platform.h"

namespace taper {

// A message for each entry that does not match. It gives the file's pages back as it goes.
std::vector<std::string> damaged_entries(const MappedFile& file);

}  // namespace taper

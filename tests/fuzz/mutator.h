// Changes values in the JSON of an archive, and keeps its form.
#pragma once

#include <string>

#include "core/platform.h"

namespace taper::fuzz {

// An Error if `archive` is no zip.
std::string with_changed_values(Bytes archive, unsigned seed);

}  // namespace taper::fuzz

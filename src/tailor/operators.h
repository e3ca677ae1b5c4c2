// What a registry can run, for tools that report on it.
#pragma once

#include <string_view>
#include <vector>

#include "graph/entry.h"

namespace taper::tailor {

struct OperatorRow {
  std::string_view name;
  std::string_view schema;
  // "primitive", "fused" (a composite with a kernel of its own), "composite" or "gradient-only"
  std::string_view kind;
  std::string_view gradient;  // "own", "derived" (all that it can decompose into has one), or empty
  std::string_view sharding;  // likewise
};

// `registry` is the built-in one, and then any libraries' entries.
std::vector<OperatorRow> operator_rows(Registry registry);

}  // namespace taper::tailor

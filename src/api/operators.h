// What a registry can run, for tools that report on it.
#pragma once

#include <string_view>
#include <vector>

#include "graph/entry.h"

namespace taper {

struct OperatorRow {
  std::string_view name;
  std::string_view schema;
  std::string_view kind;  // "primitive", "fused" (a composite with a kernel of its own) or "composite"
  bool gradient = false;
  bool sharding = false;
};

std::vector<OperatorRow> operator_rows(Registry registry);

}  // namespace taper

// What `taper info` reports about a program, whether or not taper can run it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/pt2.h"
#include "taper/model.h"

namespace taper {

struct WeightEntry {
  std::string_view name;
  std::string_view role;
  DType dtype = DType::kFloat32;
  std::vector<int64_t> shape;
};

struct OperatorUse {
  int64_t count = 0;
  bool supported = true;
};

// It borrows names from the archive.
struct Inventory {
  std::string refusal;  // why the program does not load, or empty
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Dimension> ranges;  // the inputs' dynamic sizes, each once
  std::vector<WeightEntry> weights;
  int64_t weight_bytes = 0;  // tied weights count once
  std::map<std::string_view, OperatorUse> operators;
};

// `path` is where `archive` was read from.
Inventory take_inventory(const Pt2& archive, const std::string& path, const LoadOptions& loading);

}  // namespace taper

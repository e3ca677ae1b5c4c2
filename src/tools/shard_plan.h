// A plan file: the mesh, and placements by patterns of names.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/program.h"
#include "shard/shard.h"

namespace taper {

struct ShardPlan {
  std::vector<int64_t> mesh;
  std::vector<shard::Placed> pins;
};

// Without a file, it has one axis and no pins. With 0 `ranks`, the file must give the mesh.
ShardPlan read_shard_plan(const std::optional<std::string>& path, const Program& program, int64_t ranks);

std::string shard_plan_yaml(const ShardPlan& plan);

}  // namespace taper

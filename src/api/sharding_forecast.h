// What a sharded model would hold and send, found without running it or touching a weight.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "api/sharded_model.h"

namespace taper {

struct ShardingForecast {
  struct Collective {
    std::string_view name;
    int64_t axis = 0;
    DType dtype = DType::kFloat32;
    std::vector<int64_t> shape;  // of the tensor before it is cut along that axis
    int64_t sent = 0;
    Origin origin;
  };

  // In bytes.
  struct Load {
    bool operator==(const Load&) const = default;

    int64_t weights = 0;
    int64_t activations = 0;  // without those whose sizes depend on data
    int64_t sent = 0;
    int64_t state = 0;  // the weights that the model writes
  };

  std::vector<shard::Placed> sources;   // as rank 0 has them
  std::vector<Collective> collectives;  // likewise
  std::vector<Load> ranks;
};

// For the model's pins and call_sizes. It borrows the model's text.
ShardingForecast forecast_sharding(const ShardedModel& model, std::span<const int64_t> mesh);

}  // namespace taper

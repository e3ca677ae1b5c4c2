// What sharding does about dynamic sizes. All ranks must make the same collectives in a call, though each has
// its own plans, which it may have lowered in different calls.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/sizes/estimator.h"

namespace taper::shard {

bool depends_on_data(SymInt size);

// Makes the current graph serve only the present values of the first `symbols` rows, the inputs' sizes, and
// writes its sizes as constants.
void settle_all_sizes(int64_t symbols);

// Writes as constants only those sizes that tracing has left one value.
void settle_known_sizes();

// While it lives, sizes are estimated at `symbols`, whatever the present ones. So a rank that traces and
// shards for new sizes decides just as those did whose older plans serve them too.
class TypicalSizes final : Estimator {
 public:
  explicit TypicalSizes(std::span<const int64_t> symbols);
  TypicalSizes(const TypicalSizes&) = delete;
  TypicalSizes& operator=(const TypicalSizes&) = delete;
  ~TypicalSizes();

 private:
  int64_t estimate(SymInt size) override;

  std::vector<int64_t> values_;  // of the table's first rows
  Estimator* outer_;
};

}  // namespace taper::shard

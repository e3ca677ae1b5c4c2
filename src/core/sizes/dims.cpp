#include "core/sizes/dims.h"

#include "core/fail.h"

namespace taper {

void fail_rank_limit() { fail("a tensor would have more than {} dimensions, which is the limit", kMaxRank); }

}  // namespace taper

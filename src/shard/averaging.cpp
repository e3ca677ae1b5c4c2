#include "shard/averaging.h"

#include "ops/ops.h"
#include "shard/exchange.h"

namespace taper::shard {

void average_over_ranks(std::span<Value> values, Value weight, const MeshAxis& axis) {
  const auto total = [&](Value own) { return exchange(own, own.type(), Placement::partial(), {}, axis); };
  weight = cast(weight, DType::kFloat64);
  const Value share = weight / maximum(total(weight), 1);
  for (Value& value : values) {
    if (value.defined()) value = total(value * cast(share, value.dtype()));
  }
}

}  // namespace taper::shard

#include "ops/products/allowances.h"

#include "graph/define.h"
#include "graph/sharding.h"
#include "ops/elementwise/pointwise.h"

namespace taper {
namespace {

constexpr ViewRules kAllowanceRules{
    [](const Node& /*node*/, bool /*exact*/, Layout& /*layout*/) { return true; },
    [](const Node& /*node*/, Value /*operand*/, Value content) { return content; }};

}  // namespace

extern constexpr Operator kWithInt8Rows =
    def<"allowance::int8_rows(Tensor self) -> Tensor", unary_type>(kAllowanceRules);
extern constexpr ShardingRule kWithInt8RowsSharding = sharding(kWithInt8Rows, shard::all_alike);
extern constexpr Operator kWithInt8Groups =
    def<"allowance::int8_groups(Tensor self) -> Tensor", unary_type>(kAllowanceRules);
extern constexpr ShardingRule kWithInt8GroupsSharding = sharding(kWithInt8Groups, shard::all_alike);
extern constexpr Operator kWithBFloat16 =
    def<"allowance::bfloat16(Tensor self) -> Tensor", unary_type>(kAllowanceRules);
extern constexpr ShardingRule kWithBFloat16Sharding = sharding(kWithBFloat16, shard::all_alike);

}  // namespace taper

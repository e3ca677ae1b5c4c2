#include "api/sharding_forecast.h"

#include "fake/resolve.h"
#include "lower/lower.h"
#include "ops/layout/views.h"
#include "runtime/heap_executor.h"
#include "shard/exchange.h"
#include "shard/sizes.h"

namespace taper {
namespace {

int64_t estimated_bytes(Value value) {
  return value.numel().estimate() * static_cast<int64_t>(element_size(value.dtype()));
}

// Of a weight that is used where it lies, only the rows that a rank takes count.
int64_t weight_bytes(const Graph& lowered) {
  int64_t bytes = 0;
  for (const Node* node : lowered.nodes) {
    if (node->op->role == Role::kConstant) bytes += estimated_bytes(node->result());
    if (node->op == &kSlice && node->operand(0).node().op->role == Role::kConstant &&
        node->operand(0)->uses == 1)
      bytes -= estimated_bytes(node->operand(0)) - estimated_bytes(node->result());
  }
  return bytes;
}

struct RankForecast {
  shard::Sharding sharding;
  std::vector<ShardingForecast::Collective> collectives;
  ShardingForecast::Load load;
};

RankForecast forecast_rank(const ShardedModel& model, std::span<const shard::MeshAxis> axes) {
  const Symbols symbols;
  Tracer tracer(model.catalog);
  shard::State state;
  RankForecast rank{model.trace_for(axes, model.call_sizes, state), {}, {}};
  for (const Graph::Write& write : tracer.graph().writes) {
    if (model.is_weight(write.input.node().args[0].integer()))
      rank.load.state += estimated_bytes(write.input);
  }
  for (const Node* node : tracer.graph().nodes) {
    const std::optional<shard::Collective> found = shard::as_collective(*node);
    if (!found) continue;
    rank.collectives.push_back(
        {found->name, found->axis - axes.data(), found->whole.dtype, {}, found->sent, found->origin});
    for (const SymInt size : found->whole.shape) rank.collectives.back().shape.push_back(size.estimate());
    rank.load.sent += found->sent;
  }
  Constants constants(&model.archive, nullptr);
  const std::unique_ptr<HeapPlan> plan = lower(constants);
  HeapExecutor executor(*plan);
  executor.bind(model.call_sizes);
  rank.load.weights = weight_bytes(tracer.graph());
  rank.load.activations = executor.arena_bytes();
  for (const Value output : tracer.graph().outputs) {
    if (output.defined() && !shard::depends_on_data(output.numel()))
      rank.load.activations += estimated_bytes(output);
  }
  return rank;
}

// Lowers one rank of each kind. There are few kinds, however many ranks.
class Forecaster {
 public:
  Forecaster(const ShardedModel& model, std::span<const int64_t> mesh)
      : model_(model), axes_(shard::axes_of(mesh, 0)) {}

  ShardingForecast run() {
    RankForecast first = forecast_rank(model_, axes_);
    ShardingForecast all{std::move(first.sharding.sources), std::move(first.collectives),
                         loads_from(0, first)};
    for (shard::Placed& source : all.sources)
      source.name = model_.archive.program().inputs[source.input].name;
    return all;
  }

 private:
  // Of the ranks that differ from the present one, `first`, only on the axes from `index` on.
  std::vector<ShardingForecast::Load> loads_from(size_t index, const RankForecast& first) {
    if (index == axes_.size()) return {first.load};
    shard::MeshAxis& axis = axes_[index];
    std::vector<ShardingForecast::Load> loads;
    std::vector<ShardingForecast::Load> of_kind = loads_from(index + 1, first);
    for (axis.rank = 0; axis.rank < axis.size; ++axis.rank) {
      const auto changes = [&](int64_t units) {
        return shard::share_of(units, axis.size, axis.rank).count !=
               shard::share_of(units, axis.size, axis.rank - 1).count;
      };
      if (axis.rank > 0 && std::ranges::any_of(first.sharding.units[index], changes))
        of_kind = loads_from(index + 1, forecast_rank(model_, axes_));
      loads.insert(loads.end(), of_kind.begin(), of_kind.end());
    }
    axis.rank = 0;
    return loads;
  }

  const ShardedModel& model_;
  std::vector<shard::MeshAxis> axes_;
};

}  // namespace

ShardingForecast forecast_sharding(const ShardedModel& model, std::span<const int64_t> mesh) {
  require_supported(model.catalog, model.archive.program().graph);
  return Forecaster(model, mesh).run();
}

}  // namespace taper

#include "api/sharded_model.h"

#include "api/named_inputs.h"
#include "api/registry.h"
#include "formats/stored_tensor.h"
#include "shard/sizes.h"

namespace taper {

ShardedModel::ShardedModel(const std::string& path, const LoadOptions& options)
    : ShardedModel(std::make_unique<MappedFile>(path), path, options) {}

ShardedModel::ShardedModel(std::unique_ptr<MappedFile>&& mapped, const std::string& path,
                           const LoadOptions& options)
    : ShardedModel(mapped->bytes(), std::move(mapped), path, options) {}

ShardedModel::ShardedModel(Bytes bytes, std::unique_ptr<MappedFile>&& mapped, const std::string& path,
                           const LoadOptions& options)
    : Model::Impl(std::move(mapped), bytes, path, options, linked_registry()),
      call_sizes(signature.export_sizes().begin(), signature.export_sizes().end()) {}

shard::Sharding ShardedModel::trace_for(std::span<const shard::MeshAxis> axes, std::span<const int64_t> sizes,
                                        shard::State& state) const {
  const shard::TypicalSizes typical(call_sizes);
  Model::Impl::trace(sizes);
  for (const Graph::Write& write : Tracer::current().graph().writes) {
    const int64_t input = write.input.node().args[0].integer();
    // The graph has a complex tensor in another shape than a session does.
    if (is_weight(input) && !is_complex(archive.placement(input).dtype)) state.try_emplace(input);
  }
  return shard::shard_graph(axes, pins, std::ssize(sizes), state);
}

Tensor ShardedModel::initial_state(int64_t input) const {
  const auto found = state_.find(input);
  return found == state_.end() ? archive.weight(input)
                               : shard::kept_part(archive.weight(input), found->second, mesh);
}

void ShardedModel::expect(std::span<const NamedTensor> inputs) {
  std::vector<int64_t> values;
  const std::span<const int64_t> sizes =
      signature.bind(inputs_in_order(archive.program(), signature, inputs), values);
  call_sizes.assign(sizes.begin(), sizes.end());
}

}  // namespace taper

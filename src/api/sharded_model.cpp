#include "api/sharded_model.h"

#include "api/named_inputs.h"
#include "api/registry.h"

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

shard::Sharding ShardedModel::trace_for(std::span<const shard::MeshAxis> axes,
                                        std::span<const int64_t> sizes) const {
  Model::Impl::trace(sizes);
  return shard::shard_graph(axes, pins, std::ssize(sizes));
}

void ShardedModel::expect(std::span<const NamedTensor> inputs) {
  std::vector<int64_t> values;
  const std::span<const int64_t> sizes =
      signature.bind(inputs_in_order(archive.program(), signature, inputs), values);
  call_sizes.assign(sizes.begin(), sizes.end());
}

}  // namespace taper

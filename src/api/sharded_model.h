// A model as one rank of a mesh runs it, for `taper shard` and taper-mpi.
#pragma once

#include <string>
#include <vector>

#include "api/model_impl.h"
#include "shard/shard.h"

namespace taper {

// The constructor only reads the program. Fill in the fields, and then call prepare().
struct ShardedModel : Model::Impl {
  ShardedModel(const std::string& path, const LoadOptions& options);

  std::span<const int64_t> first_sizes() const override { return call_sizes; }
  void trace(std::span<const int64_t> sizes) const override { trace_for(mesh, sizes); }
  shard::Sharding trace_for(std::span<const shard::MeshAxis> axes, std::span<const int64_t> sizes) const;

  // Sets call_sizes to those of these inputs, or refuses them.
  void expect(std::span<const NamedTensor> inputs);

  std::vector<shard::MeshAxis> mesh;
  std::vector<shard::Placed> pins;
  std::vector<int64_t> call_sizes;

 private:
  ShardedModel(std::unique_ptr<MappedFile>&& mapped, const std::string& path, const LoadOptions& options);
  ShardedModel(Bytes bytes, std::unique_ptr<MappedFile>&& mapped, const std::string& path,
               const LoadOptions& options);
};

}  // namespace taper

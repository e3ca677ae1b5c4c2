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
  void trace(std::span<const int64_t> sizes) const override { trace_for(mesh, sizes, state_); }
  Tensor initial_state(int64_t input) const override;
  bool keeps_parts() const override { return true; }

  // For the rank at `axes`. `state` is empty at first, and then goes with that rank.
  shard::Sharding trace_for(std::span<const shard::MeshAxis> axes, std::span<const int64_t> sizes,
                            shard::State& state) const;

  // Sets call_sizes to those of these inputs, or refuses them.
  void expect(std::span<const NamedTensor> inputs);

  std::vector<shard::MeshAxis> mesh;
  std::vector<shard::Placed> pins;
  std::vector<int64_t> call_sizes;

 private:
  ShardedModel(std::unique_ptr<MappedFile>&& mapped, const std::string& path, const LoadOptions& options);
  ShardedModel(Bytes bytes, std::unique_ptr<MappedFile>&& mapped, const std::string& path,
               const LoadOptions& options);

  mutable shard::State state_;  // only the first lowering changes it
};

}  // namespace taper

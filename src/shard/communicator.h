// All that a sharded model needs of a network. taper-mpi has it from MPI, and the tests from threads.
#pragma once

#include <cstdint>
#include <span>

#include "taper/dtype.h"

namespace taper::shard {

// The ranks along one axis of a mesh. They all make the same calls in the same order.
class Communicator {
 public:
  // A number of elements for each rank. Their pieces follow one another in memory.
  using Counts = std::span<const int64_t>;

  virtual ~Communicator() = default;

  // `dtype` is float32, float64 or int64. The two reductions add, and all_reduce gives every rank the same
  // bits.
  virtual void all_reduce(DType dtype, const void* from, void* to, int64_t count) = 0;
  virtual void reduce_scatter(DType dtype, const void* from, void* to, Counts counts) = 0;
  virtual void all_gather(DType dtype, const void* from, void* to, Counts counts) = 0;
  virtual void all_to_all(DType dtype, const void* from, Counts sent, void* to, Counts received) = 0;
};

}  // namespace taper::shard

// The collectives, over MPI.
#pragma once

#include <mpi.h>

#include "shard/communicator.h"

namespace taper::mpi {

// MPI's own errors end the job with a message, which is its default.
class MpiCommunicator : public shard::Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm ranks) : ranks_(ranks) {}

  void all_reduce(DType dtype, const void* from, void* to, int64_t count) override;
  void reduce_scatter(DType dtype, const void* from, void* to, Counts counts) override;
  void all_gather(DType dtype, const void* from, void* to, Counts counts) override;
  void all_to_all(DType dtype, const void* from, Counts sent, void* to, Counts received) override;

 private:
  MPI_Comm ranks_;
};

}  // namespace taper::mpi

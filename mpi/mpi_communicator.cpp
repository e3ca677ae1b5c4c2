#include "mpi_communicator.h"

#include <climits>
#include <vector>

#include "core/fail.h"

namespace taper::mpi {
namespace {

MPI_Datatype datatype_of(DType dtype) {
  return dtype == DType::kFloat32 ? MPI_FLOAT : dtype == DType::kFloat64 ? MPI_DOUBLE : MPI_INT64_T;
}

int as_count(int64_t count) {
  if (count > INT_MAX) fail("MPI cannot exchange a tensor of more than {} elements", INT_MAX);
  return static_cast<int>(count);
}

struct Runs {
  explicit Runs(shard::Communicator::Counts given) {
    int64_t end = 0;
    for (const int64_t count : given) {
      end += count;
      starts.push_back(as_count(end) - as_count(count));
      counts.push_back(as_count(count));
    }
  }

  std::vector<int> counts;
  std::vector<int> starts;
};

}  // namespace

void MpiCommunicator::all_reduce(DType dtype, const void* from, void* to, int64_t count) {
  MPI_Allreduce(from, to, as_count(count), datatype_of(dtype), MPI_SUM, ranks_);
}

void MpiCommunicator::reduce_scatter(DType dtype, const void* from, void* to, Counts counts) {
  MPI_Reduce_scatter(from, to, Runs(counts).counts.data(), datatype_of(dtype), MPI_SUM, ranks_);
}

void MpiCommunicator::all_gather(DType dtype, const void* from, void* to, Counts counts) {
  int rank = 0;
  MPI_Comm_rank(ranks_, &rank);
  const Runs runs(counts);
  MPI_Allgatherv(from, runs.counts[rank], datatype_of(dtype), to, runs.counts.data(), runs.starts.data(),
                 datatype_of(dtype), ranks_);
}

void MpiCommunicator::all_to_all(DType dtype, const void* from, Counts sent, void* to, Counts received) {
  const Runs out(sent);
  const Runs in(received);
  MPI_Alltoallv(from, out.counts.data(), out.starts.data(), datatype_of(dtype), to, in.counts.data(),
                in.starts.data(), datatype_of(dtype), ranks_);
}

}  // namespace taper::mpi

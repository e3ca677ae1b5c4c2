// The processes of one job, and how they agree and fail together.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "mpi_communicator.h"
#include "shard/placement.h"

namespace taper::mpi {

class World {
 public:
  // Starts MPI, runs `job` and ends MPI. If the job throws, the message is printed and every process exits
  // with status 1. Only rank 0 has a standard output.
  static void run(std::string_view command, const std::function<void(World&)>& job);

  int rank() const { return rank_; }
  int size() const { return size_; }

  // This rank's share of its machine's CPUs.
  int default_threads() const { return default_threads_; }

  // For work that does not communicate. If it throws on any rank, the job ends on all, with one message.
  void together(const std::function<void()>& work) const;

  // Ends the job unless all ranks give the same `identity`.
  void require_same(std::string_view what, std::string_view identity) const;

  // Whether any rank says so. Each waits for all.
  bool any(bool own) const;

  std::vector<shard::MeshAxis> connect(std::span<const int64_t> mesh);

 private:
  World();

  int rank_ = 0;
  int size_ = 1;
  int default_threads_ = 1;
  std::deque<MpiCommunicator> communicators_;
};

}  // namespace taper::mpi

#include "world.h"

#include <cstdio>
#include <cstdlib>
#include <optional>

#include "core/fail.h"
#include "core/platform.h"
#include "core/version.h"
#include "shard/cpu_share.h"
#include "shard/shard.h"
#include "shared/terminal.h"

namespace taper::mpi {
namespace {

std::optional<std::string> failure_of(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception& error) {
    return error.what();
  }
}

int over_all_ranks(int own, MPI_Op op) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_INT, op, MPI_COMM_WORLD);
  return own;
}

}  // namespace

World::World() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  int neighbours = 1;
  MPI_Comm_size(machine, &neighbours);
  const CpuMask own = cpu_mask();
  CpuMask users{};
  MPI_Allreduce(own.data(), users.data(), std::ssize(own), MPI_UINT16_T, MPI_SUM, machine);
  default_threads_ = shard::share_of_cpus(own, users, cpu_quota("") / neighbours);
  MPI_Comm_free(&machine);
}

void World::run(std::string_view command, const std::function<void(World&)>& job) {
  World world;
  const std::optional<std::string> failure = failure_of([&] {
    if (world.rank_ > 0 && std::freopen("/dev/null", "w", stdout) == nullptr) fail("cannot open /dev/null");
    world.require_same("commands or versions of taper-mpi", text("{} {}", command, kVersion));
    job(world);
  });
  if (failure) {
    // The others may be waiting in a collective, so there is no agreeing with them.
    std::fflush(stdout);
    cli::print_error(text("rank {}: {}", world.rank_, *failure));
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}

void World::together(const std::function<void()>& work) const {
  const std::optional<std::string> failure = failure_of(work);
  const int failed = over_all_ranks(failure ? 1 : 0, MPI_SUM);
  if (failed == 0) return;
  if (over_all_ranks(failure ? rank_ : size_, MPI_MIN) == rank_)
    cli::print_error(failed == size_ ? *failure : text("rank {}: {}", rank_, *failure));
  std::fflush(stdout);
  MPI_Finalize();
  std::_Exit(1);
}

void World::require_same(std::string_view what, std::string_view identity) const {
  const uint64_t own = std::hash<std::string_view>()(identity);
  uint64_t first = own;
  MPI_Bcast(&first, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
  together([&] {
    if (own != first) fail("this rank and rank 0 have different {}", what);
  });
}

bool World::any(bool own) const { return over_all_ranks(own ? 1 : 0, MPI_MAX) == 1; }

std::vector<shard::MeshAxis> World::connect(std::span<const int64_t> mesh) {
  std::vector<shard::MeshAxis> axes = shard::axes_of(mesh, rank_);
  int64_t stride = size_;
  for (shard::MeshAxis& axis : axes) {
    stride /= axis.size;
    MPI_Comm line = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, static_cast<int>(rank_ - axis.rank * stride), rank_, &line);
    axis.peers = &communicators_.emplace_back(line);
  }
  return axes;
}

}  // namespace taper::mpi

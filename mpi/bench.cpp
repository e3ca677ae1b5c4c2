#include <algorithm>

#include "core/text.h"
#include "mpi_commands.h"
#include "runtime/host_cpu.h"
#include "sharded_call.h"
#include "shared/numbers.h"
#include "shared/terminal.h"

namespace taper::mpi {
namespace {

// Sorted. The ranks start each call together, and go on while any wants to.
std::vector<double> milliseconds_of_calls(const World& world, ShardedCall& call, double seconds,
                                          size_t at_least) {
  constexpr size_t kMaxCalls = 1 << 22;
  std::vector<double> samples;
  const double end = MPI_Wtime() + seconds;
  while (world.any(samples.size() < at_least || MPI_Wtime() < end) && samples.size() < kMaxCalls) {
    const double start = MPI_Wtime();
    call.session->run(call.inputs);
    samples.push_back((MPI_Wtime() - start) * 1e3);
  }
  std::sort(samples.begin(), samples.end());
  return samples;
}

struct Bench {
  void define(cli::Command command) {
    constexpr int kMaxSeconds = 86400;
    options.define(command);
    command.option("--seconds", "S", seconds, "How long to measure, after a warm-up")
        .showing_default()
        .within(0, kMaxSeconds);
    cli::add_json_flag(command, json);
  }

  void run() const {
    World::run("bench", [&](World& world) {
      ShardedCall call(world, options);
      milliseconds_of_calls(world, call, seconds / 10, 1);
      const std::vector<double> samples = milliseconds_of_calls(world, call, seconds, 3);
      const auto at_tenths = [&](size_t tenths) {
        return cli::number_text(samples[samples.size() * tenths / 10]);
      };
      const char* const pattern =
          json ? R"({"median_ms":{},"min_ms":{},"p90_ms":{},"calls":{},"threads":{},"simd":"{}","ranks":{}})"
               : "median {} ms (min {}, p90 {}) over {} calls; threads: {}, SIMD: {}, ranks: {}";
      cli::print_line(text(pattern, at_tenths(5), at_tenths(0), at_tenths(9), samples.size(), call.threads,
                           host_cpu().level().name, world.size()));
    });
  }

  ShardedOptions options;
  double seconds = 2;
  bool json = false;
};

}  // namespace

void add_bench_command(cli::Tool& tool) {
  tool.add<Bench>("bench", "Time whole calls of a sharded model, on rank 0",
                  "  mpirun -n 2 taper-mpi bench model.pt2 --threads 1 --seconds 5 --json");
}

}  // namespace taper::mpi

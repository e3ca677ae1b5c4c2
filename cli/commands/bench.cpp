#include "commands/commands.h"
#include "commands/profile_report.h"
#include "shared/calls.h"
#include "shared/options.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

struct Bench {
  void define(Command command) {
    constexpr int kMaxSeconds = 86400;
    source.define(command);
    call.define(command);
    add_int8_flag(command, source.int8);
    command.option("--seconds", "S", seconds, "How long to measure, after a warm-up")
        .showing_default()
        .within(0, kMaxSeconds);
    command.flag("--profile", profile, "Also print each step's time, GFLOP/s and GB/s")
        .excludes(add_json_flag(command, json));
    command.option("--trace", "FILE", trace, "Write one call's steps as a trace for Perfetto");
  }

  void run() const {
    const Model model = source.load();
    Benchmark benchmark(model, call.session(), call.gather(model));
    const std::string timing = benchmark.measure(seconds, json);
    if (profile || trace) {
      const std::vector<StepProfile> steps = profile_steps(benchmark.session, benchmark.inputs, seconds);
      if (profile) print_profile(steps);
      if (trace) write_trace(*trace, steps);
    }
    print_line(timing);
  }

  ModelOptions source;
  CallOptions call;
  double seconds = 2;
  bool json = false;
  bool profile = false;
  std::optional<std::string> trace;
};

}  // namespace

void add_bench_command(Tool& tool) {
  tool.add<Bench>("bench", "Time whole calls of a model",
                  "  taper bench model.pt2\n"
                  "  taper bench model.pt2 -i in.safetensors --threads 1 --seconds 5 --json\n"
                  "  taper bench model.pt2 --profile --trace trace.json");
}

}  // namespace taper::cli

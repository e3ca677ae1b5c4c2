#include "commands.h"
#include "core/platform.h"
#include "core/text.h"
#include "inputs.h"
#include "kernels/simd_level.h"
#include "numbers.h"
#include "options.h"
#include "profile.h"
#include "terminal.h"
#include "timing.h"

namespace taper::cli {
namespace {

std::vector<Tensor> in_model_order(const Model& model, const std::vector<NamedTensor>& inputs) {
  std::vector<Tensor> ordered;
  for (const Port& port : model.inputs()) {
    for (const NamedTensor& input : inputs) {
      if (input.name == port.name) ordered.push_back(input.tensor);
    }
  }
  return ordered;
}

struct Bench {
  void define(Command command) {
    constexpr int kMaxSeconds = 86400;
    source.define(command);
    call.define(command);
    command.option("--seconds", "S", seconds, "How long to measure, after a warm-up")
        .showing_default()
        .within(0, kMaxSeconds);
    command.flag("--profile", profile, "Also print each step's time, GFLOP/s and GB/s")
        .excludes(add_json_flag(command, json));
    command.option("--trace", "FILE", trace, "Write one call's steps as a trace for Perfetto");
  }

  void run() const {
    const Model model = source.load();
    const int threads = call.threads > 0 ? call.threads : available_cpus();
    Session session(model, {.threads = threads, .pool = nullptr, .seed = static_cast<uint64_t>(call.seed)});
    const std::vector<NamedTensor> inputs = gather_inputs(model, call.inputs);
    session.run_named(inputs);  // refuses wrong names, which the timed calls do not look at
    const std::vector<Tensor> ordered = in_model_order(model, inputs);
    const Timing timing = time_calls(session, ordered, seconds);
    if (profile || trace) {
      const std::vector<StepProfile> steps = profile_steps(session, ordered, seconds);
      if (profile) print_profile(steps);
      if (trace) write_trace(*trace, steps);
    }
    const char* pattern =
        json ? R"({"median_ms":{},"min_ms":{},"p90_ms":{},"calls":{},"threads":{},"simd":"{}"})"
             : "median {} ms (min {}, p90 {}) over {} calls; threads: {}, SIMD: {}";
    print_line(text(pattern, number_text(timing.median_ms), number_text(timing.min_ms),
                    number_text(timing.p90_ms), timing.calls, threads,
                    kernels::simd_level_name(kernels::simd_level())));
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

#include "commands.h"
#include "core/platform.h"
#include "core/text.h"
#include "inputs.h"
#include "kernels/simd_level.h"
#include "numbers.h"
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

}  // namespace

void bench_command(const Arguments& arguments) {
  const Model model = Model::load(arguments.model, {.program = arguments.program});
  const int threads = arguments.threads > 0 ? arguments.threads : available_cpus();
  Session session(model, {.threads = threads, .pool = nullptr});
  const std::vector<NamedTensor> inputs = gather_inputs(model, arguments.inputs);
  session.run_named(inputs);  // refuses wrong names, which the timed calls do not look at
  const Timing timing = time_calls(session, in_model_order(model, inputs), arguments.seconds);
  const char* pattern =
      arguments.json ? R"({"median_ms":{},"min_ms":{},"p90_ms":{},"calls":{},"threads":{},"simd":"{}"})"
                     : "median {} ms (min {}, p90 {}) over {} calls; threads: {}, SIMD: {}";
  print_line(text(pattern, number_text(timing.median_ms), number_text(timing.min_ms),
                  number_text(timing.p90_ms), timing.calls, threads,
                  kernels::simd_level_name(kernels::simd_level())));
}

}  // namespace taper::cli

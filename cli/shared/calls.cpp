#include "shared/calls.h"

#include "api/session_impl.h"
#include "core/fail.h"
#include "core/platform.h"
#include "core/timing.h"
#include "formats/safetensors.h"
#include "formats/strings.h"
#include "runtime/host_cpu.h"
#include "shared/numbers.h"
#include "shared/summary.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

std::vector<Tensor> in_model_order(const Model& model, const std::vector<NamedTensor>& inputs) {
  std::vector<Tensor> ordered(model.inputs().size());
  for (size_t port = 0; port < ordered.size(); ++port) {
    for (const NamedTensor& input : inputs) {
      if (input.name == model.inputs()[port].name) ordered[port] = input.tensor;
    }
  }
  return ordered;
}

}  // namespace

void refuse_other_formats(std::string_view output) {
  for (const char* extension : {".pt2", ".npy", ".npz"}) {
    if (strip_suffix(output, extension))
      fail("-o writes safetensors, not {}: try -o out.safetensors", extension);
  }
}

void report_outputs(const Model& model, std::span<const Tensor> outputs,
                    const std::optional<std::string>& output) {
  if (!output) {
    for (size_t i = 0; i < outputs.size(); ++i) print_summary(model.outputs()[i], outputs[i]);
    return;
  }
  std::vector<NamedTensor> named(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    named[i].name = model.outputs()[i].name;
    named[i].tensor = outputs[i];
  }
  write_safetensors(*output, named);
}

Benchmark::Benchmark(const Model& model, const SessionOptions& options, const std::vector<NamedTensor>& named)
    : threads(options.threads > 0 ? options.threads : available_cpus()),
      session(open_session(model, options)) {
  session.run_named(named);
  inputs = in_model_order(model, named);
}

std::string Benchmark::measure(double seconds, bool json) {
  const Timing timing = time_calls([&] { session.run(inputs); }, seconds);
  const Workspace& workspace = session.impl().workspace;
  int64_t working_bytes = workspace.context.scratch_bytes();
  for (const Memory& arena : workspace.arenas) working_bytes += arena.size();
  const char* pattern =
      json
          ? R"({"median_ms":{},"min_ms":{},"p90_ms":{},"calls":{},"threads":{},"simd":"{}","working_bytes":{}})"
          : "median {} ms (min {}, p90 {}) over {} calls; threads: {}, SIMD: {}";
  return text(pattern, number_text(timing.median_ms), number_text(timing.min_ms), number_text(timing.p90_ms),
              timing.calls, threads, host_cpu().level().name, working_bytes);
}

}  // namespace taper::cli

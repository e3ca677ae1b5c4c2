// What `taper run` and `taper bench` do once their options are read. A tailored runner does the same.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "taper/session.h"

namespace taper::cli {

// A name such as out.pt2 is a slip, and one that could cost the user a model or an input.
void refuse_other_formats(std::string_view output);

// The command and the runner each define it: the runner's can only make calls, which keeps it small.
Session open_session(const Model& model, const SessionOptions& options);

// Without an `output`, it prints a summary.
void report_outputs(const Model& model, std::span<const Tensor> outputs,
                    const std::optional<std::string>& output);

struct Benchmark {
  // Makes a first call, which refuses wrong inputs.
  Benchmark(const Model& model, const SessionOptions& options, const std::vector<NamedTensor>& named);

  // The line that reports the time of a call.
  std::string measure(double seconds, bool json);

  int threads;
  Session session;
  std::vector<Tensor> inputs;  // in the model's order
};

}  // namespace taper::cli

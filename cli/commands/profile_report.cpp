#include "commands/profile_report.h"

#include <algorithm>
#include <array>

#include "core/platform.h"
#include "core/rounded_text.h"
#include "shared/json.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

Row rates_row(double ms, double total_ms, const StepCost& cost) {
  const double nanoseconds = std::max(ms * 1e6, 1.0);
  return {with_decimals(ms, 4), with_decimals(100 * ms / std::max(total_ms, 1e-6), 1),
          with_decimals(cost.flops / nanoseconds, 1), with_decimals(cost.bytes / nanoseconds, 1),
          std::string(cost.kernel)};
}

}  // namespace

void print_profile(const std::vector<StepProfile>& steps) {
  double total_ms = 0;
  std::vector<StepProfile> kernels;
  for (const StepProfile& step : steps) {
    total_ms += step.median_ms;
    auto sum =
        std::ranges::find(kernels, step.cost.kernel, [](const StepProfile& k) { return k.cost.kernel; });
    if (sum == kernels.end()) sum = kernels.emplace(sum);
    sum->median_ms += step.median_ms;
    sum->cost = {step.cost.kernel, {}, sum->cost.flops + step.cost.flops, sum->cost.bytes + step.cost.bytes};
  }
  std::vector<Row> rows = {{"ms", "%", "GFLOP/s", "GB/s", "kernel", "result", "layer", "operator"}};
  for (const StepProfile& step : steps) {
    Row& row = rows.emplace_back(rates_row(step.median_ms, total_ms, step.cost));
    row.insert(row.end(), {step.cost.result, step.layer, std::string(step.origin.target)});
  }
  print_line("Steps");
  print_table(rows);

  std::ranges::sort(kernels, std::greater(), &StepProfile::median_ms);
  rows = {{"ms", "%", "GFLOP/s", "GB/s", "kernel"}};
  for (const StepProfile& kernel : kernels)
    rows.push_back(rates_row(kernel.median_ms, total_ms, kernel.cost));
  print_line("Kernels");
  print_table(rows);
}

void write_trace(const std::string& path, const std::vector<StepProfile>& steps) {
  Json json;
  json.objects(steps, [&](const StepProfile& step) {
    json.key("name").value(step.layer);
    json.key("cat").value(step.cost.kernel);
    json.key("ph").value(std::string_view("X"));
    json.key("pid").value(1);
    json.key("tid").value(1);
    json.key("ts").value(step.start_ms * 1000);
    json.key("dur").value(step.last_ms * 1000);
    json.key("args").object([&] {
      json.key("operator").value(step.origin.target);
      json.key("result").value(step.cost.result);
      json.key("flops").value(step.cost.flops);
      json.key("bytes").value(step.cost.bytes);
    });
  });
  const std::string line = printable(json.line());
  write_file(path, std::array{bytes_of(line)});
}

}  // namespace taper::cli

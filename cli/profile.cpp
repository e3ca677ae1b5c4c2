#include "profile.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "api/session_impl.h"
#include "json.h"
#include "terminal.h"

namespace taper::cli {
namespace {

// The executor has no hook for timing, so that it costs nothing. Instead it runs a copy of the plan in which
// each step is this stopwatch, which calls the real steps in turn.
class Stopwatch {
 public:
  explicit Stopwatch(const Plan& plan) : plan_(plan), timed_(plan) {
    for (Step& step : timed_.steps) {
      if (step.run == nullptr) continue;
      real_.push_back(&plan.steps[&step - timed_.steps.data()]);
      step.run = timed_step;
    }
    steps_.resize(real_.size());
    times_.resize(real_.size());
  }

  std::vector<StepProfile> run(Session::Impl& session, std::span<const int64_t> sizes, double seconds) {
    constexpr int kFewestCalls = 3;
    constexpr int kMostCalls = 1000;
    Executor executor(timed_);
    executor.bind(sizes);
    running = this;
    const Clock::time_point begun = Clock::now();
    for (int call = 0; call < kFewestCalls || (call < kMostCalls && ms_since(begun) < seconds * 1000);
         ++call) {
      next_ = 0;
      call_start_ = Clock::now();
      executor.run(session.workspace, session.addresses);
    }
    for (size_t at = 0; at < steps_.size(); ++at) {
      const Origin& origin = real_[at]->origin;
      std::ranges::sort(times_[at]);
      steps_[at].layer = origin.module.empty() ? origin.node : origin.module;
      steps_[at].target = origin.target;
      steps_[at].median_ms = times_[at][times_[at].size() / 2];
    }
    return steps_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static double ms_since(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  }

  static void timed_step(Context& context, const KernelArg* args) {
    const size_t at = running->next_++;
    const Step& step = *running->real_[at];
    StepProfile& profile = running->steps_[at];
    if (running->times_[at].empty()) profile.cost = step_cost(running->plan_, step, args);
    profile.start_ms = ms_since(running->call_start_);
    step.run(context, args);
    profile.last_ms = ms_since(running->call_start_) - profile.start_ms;
    running->times_[at].push_back(profile.last_ms);
  }

  static inline Stopwatch* running = nullptr;

  const Plan& plan_;
  Plan timed_;
  std::vector<const Step*> real_;
  std::vector<StepProfile> steps_;
  std::vector<std::vector<double>> times_;
  size_t next_ = 0;
  Clock::time_point call_start_;
};

std::string with_decimals(double number, int decimals) {
  std::array<char, 64> digits{};
  std::snprintf(digits.data(), digits.size(), "%.*f", decimals, number);
  return digits.data();
}

Row rates_row(double ms, double total_ms, const StepCost& cost) {
  const double nanoseconds = std::max(ms * 1e6, 1.0);
  return {with_decimals(ms, 4), with_decimals(100 * ms / std::max(total_ms, 1e-6), 1),
          with_decimals(cost.flops / nanoseconds, 1), with_decimals(cost.bytes / nanoseconds, 1),
          std::string(cost.kernel)};
}

}  // namespace

std::vector<StepProfile> profile_steps(Session& session, std::span<const Tensor> inputs, double seconds) {
  Session::Impl& impl = session.impl();
  std::vector<int64_t> values;
  const std::span<const int64_t> sizes = impl.model->signature.bind(inputs, values);
  const std::shared_ptr<const Plan> plan = impl.model->plan_for(sizes, impl.pool.get());
  return Stopwatch(*plan).run(impl, sizes, seconds);
}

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
    row.insert(row.end(), {step.cost.result, step.layer, step.target});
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
      json.key("operator").value(step.target);
      json.key("result").value(step.cost.result);
      json.key("flops").value(step.cost.flops);
      json.key("bytes").value(step.cost.bytes);
    });
  });
  const std::string line = printable(json.line());
  write_file(path, std::array{bytes_of(line)});
}

}  // namespace taper::cli

#include "tools/profile.h"

#include <algorithm>
#include <chrono>

#include "api/session_impl.h"

namespace taper {
namespace {

// The executor has no hook for timing, so that it costs nothing. Instead the plan is linked again, with this
// stopwatch in place of each kernel.
class Stopwatch {
 public:
  Stopwatch(const Model::Impl& model, const LinkedPlan& plan)
      : model_(model), plan_(plan), stopwatches_(plan.kernels.size(), timed_step), timed_(plan) {
    timed_.kernels = stopwatches_;
    for (int64_t at = 0; at < plan.plan->steps.size(); ++at) {
      if (plan.plan->steps[at].kernel != Step::kRemoved) real_.push_back(at);
    }
    steps_.resize(real_.size());
    times_.resize(real_.size());
  }

  std::vector<StepProfile> run(Session::Impl& session, std::span<const int64_t> sizes, double seconds) {
    constexpr int kFewestCalls = 3;
    constexpr int kMostCalls = 1000;
    HeapExecutor executor(timed_);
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
      const Origin& origin = plan_.origins[real_[at]];
      std::ranges::sort(times_[at]);
      steps_[at].layer = origin.module.empty() ? origin.node : origin.module;
      steps_[at].origin = origin;
      steps_[at].median_ms = times_[at][times_[at].size() / 2];
    }
    return steps_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static double ms_since(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  }

  static Status timed_step(Context& context, const KernelArg* args) {
    const Step& step = running->plan_.plan->steps[context.executor->step()];
    KernelFunction* const kernel = running->plan_.kernels[step.kernel];
    if (context.measuring) return kernel(context, args);
    const size_t at = running->next_++;
    StepProfile& profile = running->steps_[at];
    if (running->times_[at].empty()) profile.cost = step_cost(running->model_, running->plan_, step, args);
    profile.start_ms = ms_since(running->call_start_);
    const Status status = kernel(context, args);
    profile.last_ms = ms_since(running->call_start_) - profile.start_ms;
    running->times_[at].push_back(profile.last_ms);
    return status;
  }

  static inline Stopwatch* running = nullptr;

  const Model::Impl& model_;
  const LinkedPlan& plan_;
  std::vector<KernelFunction*> stopwatches_;
  LinkedPlan timed_;
  std::vector<int64_t> real_;  // the steps that are not removed
  std::vector<StepProfile> steps_;
  std::vector<std::vector<double>> times_;
  size_t next_ = 0;
  Clock::time_point call_start_;
};

}  // namespace

std::vector<StepProfile> profile_steps(Session& session, std::span<const Tensor> inputs, double seconds) {
  Session::Impl& impl = session.impl();
  std::vector<int64_t> values;
  const std::span<const int64_t> sizes = impl.model->signature.bind(inputs, values);
  const std::shared_ptr<const HeapPlan> plan = impl.model->plan_for(sizes, impl.pool.get());
  return Stopwatch(*impl.model, *plan).run(impl, sizes, seconds);
}

}  // namespace taper

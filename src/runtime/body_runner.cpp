#include "runtime/body_runner.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "kernels/layout/copy.h"
#include "runtime/executor.h"

namespace taper {
namespace {

using Arenas = std::vector<Memory>;

class PartRunner {
 public:
  PartRunner(const Flow& flow, const Flow::Part& part, Arenas& arenas)
      : flow_(flow), part_(part), arenas_(arenas), executor_(*part.plan) {}

  void bind(Extents symbols) {
    if (!bound_ || !std::ranges::equal(symbols, symbols_)) {
      bound_ = false;
      symbols_.assign(symbols.begin(), symbols.end());
      rows_.resize(symbols.empty() ? 0 : flow_.symbol_rows.back() + 1);
      for (size_t at = 0; at < symbols.size(); ++at) rows_[flow_.symbol_rows[at]] = symbols[at];
      executor_.bind(rows_);
      executor_.require_assumptions(Flow::kOnEntry);
      bound_ = true;
    }
  }

  void run(Context& context, std::span<void* const> addresses) {
    context.stop_if_cancelled();
    executor_.run(context, arenas_, addresses, {});
  }

  const View& kept(int64_t index) const { return executor_.view(part_.kept[index]); }

 private:
  const Flow& flow_;
  const Flow::Part& part_;
  Arenas& arenas_;
  Executor executor_;
  bool bound_ = false;
  std::vector<int64_t> symbols_;
  std::vector<int64_t> rows_;
};

struct FlowRunner {
  // It keeps the flow's address from being used again, and tells when the flow's plan is gone.
  std::weak_ptr<const Flow> owner;
  std::array<std::optional<PartRunner>, 2> parts;
  std::vector<void*> addresses;
};

// What a Context keeps.
class FlowRunners {
 public:
  static FlowRunners& of(Context& context) {
    if (context.bodies == nullptr) context.bodies = std::make_shared<FlowRunners>();
    return *static_cast<FlowRunners*>(context.bodies.get());
  }

  FlowRunner& runner_for(const Flow& flow) {
    const auto place = [&] { return std::ranges::lower_bound(runners_, &flow, {}, &Slot::flow); };
    if (const auto found = place(); found != runners_.end() && found->flow == &flow) return *found->runner;
    std::erase_if(runners_, [](const Slot& slot) { return slot.runner->owner.expired(); });
    while (std::ssize(arenas_) <= flow.height) arenas_.push_back(std::make_unique<Arenas>());
    auto runner = std::make_unique<FlowRunner>();
    runner->owner = flow.weak_from_this();
    for (size_t at = 0; at < flow.parts.size() && flow.parts[at].plan != nullptr; ++at)
      runner->parts[at].emplace(flow, flow.parts[at], *arenas_[flow.height]);
    return *runners_.insert(place(), {&flow, std::move(runner)})->runner;
  }

  const PartRunner* last_branch = nullptr;

 private:
  struct Slot {
    const Flow* flow;
    std::unique_ptr<FlowRunner> runner;
  };

  std::vector<Slot> runners_;                    // by the flow's address
  std::vector<std::unique_ptr<Arenas>> arenas_;  // bodies of one height never run at the same time
};

const View& view_in(const KernelArg& arg) { return *static_cast<const View*>(arg.data); }

std::byte* slice_at(const View& stacked, int64_t index) {
  return stacked.data + index * stacked.stride(0) * static_cast<int64_t>(element_size(stacked.dtype));
}

void run_scan(Context& context, const Flow& flow, FlowRunner& runner, std::span<const View> operands,
              Extents symbols, const KernelArg* results) {
  for (int64_t step = 0; step < operands[flow.carried].size(0); ++step) {
    for (int64_t at = flow.carried; at < flow.results; ++at)
      runner.addresses[at] = slice_at(view_in(results[at]), step);
    for (int64_t at = flow.carried; at < flow.carried + flow.sliced; ++at)
      runner.addresses[flow.results + at] = slice_at(operands[at], step);
    if (step == 0) runner.parts[0]->bind(symbols);
    runner.parts[0]->run(context, runner.addresses);
  }
}

void run_while(Context& context, FlowRunner& runner, Extents symbols) {
  PartRunner& goes_on = *runner.parts[0];
  PartRunner& step = *runner.parts[1];
  goes_on.bind(symbols);
  for (bool first = true;; first = false) {
    goes_on.run(context, runner.addresses);
    if (*goes_on.kept(0).as<uint8_t>() == 0) return;
    if (first) step.bind(symbols);
    step.run(context, runner.addresses);
  }
}

}  // namespace

void run_flow(Context& context, const Flow& flow, std::span<const View> operands, Extents symbols,
              const KernelArg* results) {
  FlowRunners& runners = FlowRunners::of(context);
  FlowRunner& runner = runners.runner_for(flow);
  runner.addresses.clear();
  for (int64_t at = 0; at < flow.results; ++at) runner.addresses.push_back(view_in(results[at]).data);
  for (const View& operand : operands) runner.addresses.push_back(operand.data);
  for (int64_t at = 0; at < flow.carried; ++at) kernels::copy(context, operands[at], view_in(results[at]));
  if (flow.kind == Flow::Kind::kScan) return run_scan(context, flow, runner, operands, symbols, results);
  if (flow.kind == Flow::Kind::kWhile) return run_while(context, runner, symbols);
  PartRunner& branch = *runner.parts[*operands[0].as<uint8_t>() != 0 ? 0 : 1];
  branch.bind(symbols);
  branch.run(context, runner.addresses);
  runners.last_branch = &branch;
}

void copy_branch_output(Context& context, int64_t index, const View& out) {
  kernels::copy(context, FlowRunners::of(context).last_branch->kept(index), out);
}

}  // namespace taper

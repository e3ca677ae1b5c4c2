#include "api/check.h"

#include <algorithm>

#include "api/named_inputs.h"
#include "api/registry.h"
#include "check/check_pass.h"
#include "check/checksums.h"
#include "check/costs.h"
#include "check/devices.h"
#include "core/fail.h"
#include "lower/lower.h"
#include "runtime/heap_executor.h"

namespace taper {
namespace {

class Checker {
 public:
  Checker(Model::Impl& model, const CheckOptions& options)
      : model_(model),
        options_(options),
        program_(model.archive.program()),
        inputs_(program_, model.signature),
        handlers_(options.loading.operators.empty() ? linked_registry() : options.loading.operators),
        choice_(inputs_.as_exported()) {}

  Report run() {
    const BudgetScope scope(model_.budget);
    attempt([&] { choice_ = inputs_.choose(given_inputs()); });
    const SizeChoice exported = inputs_.as_exported();
    if (choice_.sizes != exported.sizes) trace(exported, false);
    Report report = trace(choice_, options_.list_values);
    report.constraints = inputs_.constraints();
    report.weight_bytes = weight_bytes(model_.archive);
    if (problems_.empty()) attempt([&] { plan_arena(report); });
    if (const int64_t limit = options_.loading.max_memory; limit > 0 && report.arena_bytes > limit)
      add({text("the arena alone needs {} bytes, but the limit is {} (--max-memory)", *report.arena_bytes,
                limit),
           {}});
    if (options_.verify) {
      for (const std::string& message : damaged_entries(*model_.file)) add({message, {}});
    }
    report.problems = std::move(problems_);
    return report;
  }

 private:
  // A node's first problem stands for it, at whichever sizes.
  void add(const Report::Problem& problem) {
    const Report::Place& place = problem.place;
    const std::string key =
        place.op.empty() ? problem.message : text("{} {} {}", place.node, place.op, place.source);
    if (const int64_t count = seen_.size(); seen_.insert(key, count) == count) problems_.push_back(problem);
  }

  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const Error& error) {
      add({error.what(), {}});
    }
  }

  size_t port_named(const std::string& name) const {
    const std::vector<Port>& ports = model_.signature.ports();
    const size_t port = std::ranges::find(ports, name, &Port::name) - ports.begin();
    if (port == ports.size())
      fail("there is no input '{}': the model takes {}", name, model_.signature.describe());
    return port;
  }

  std::vector<std::optional<InputSizes::Given>> given_inputs() {
    const std::vector<Tensor> tensors = inputs_in_order(program_, model_.signature, options_.tensors);
    std::vector<std::optional<InputSizes::Given>> given(tensors.size());
    for (size_t port = 0; port < tensors.size(); ++port) {
      const Tensor& tensor = tensors[port];
      if (!tensor.defined()) continue;
      const Extents shape = tensor.shape();
      InputSizes::Given input{tensor.dtype(), {shape.begin(), shape.end()}, {}};
      if (inputs_.is_number(port) && tensor.dtype() == DType::kInt64 && shape.empty())
        input.number = tensor.values<int64_t>()[0];
      given[port] = input;
    }
    for (const auto& [name, fake] : options_.fakes) {
      const size_t port = port_named(name);
      if (given[port]) fail("input '{}' is given twice", name);
      InputSizes::Given input{fake.dtype, {}, {}};
      for (const Size& size : fake.shape)
        input.shape.push_back(size.fixed() ? std::optional(size.min) : std::nullopt);
      given[port] = input;
      const ExportedArg& arg = program_.graph.inputs[model_.signature.position(port)];
      placed_.emplace_back(&program_.graph.values[arg.integer], device_named(fake.device));
    }
    return given;
  }

  Report trace(const SizeChoice& choice, bool list_values) {
    const Symbols symbols;
    const Tracer tracer(model_.catalog);
    CheckPass pass(program_, model_.signature, inputs_, choice, handlers_, list_values);
    for (const auto& [value, device] : placed_) pass.place(*value, device);
    Report report = pass.check();
    largest_ = pass.largest_symbols();
    for (const Report::Problem& problem : report.problems) add(problem);
    // The model will not be lowered, so this is where missing kernels show.
    if (!problems_.empty() && &choice == &choice_ && pass.is_whole()) {
      Constants constants(&model_.archive, nullptr);
      attempt([&] { lower(constants); });
    }
    return report;
  }

  void plan_arena(Report& report) {
    model_.prepare();
    const HeapPlan& plan = *model_.lowered_for(choice_.sizes);
    // A handler that answers by itself may make other symbols than the definition does.
    if (plan.plan->symbols.size() != std::ssize(largest_)) largest_.resize(choice_.sizes.size());
    if (!HeapExecutor(plan).bind(choice_.sizes))
      fail("the model cannot be lowered for the sizes {}", choice_.sizes);
    std::optional<ArenaUse> use = arena_use(plan, largest_);
    if (!use) return;
    report.arena_bytes = use->bytes;
    report.arena_peak = std::move(use->peak);
  }

  Model::Impl& model_;
  const CheckOptions& options_;
  const Program& program_;
  InputSizes inputs_;
  HandlerTable handlers_;
  SizeChoice choice_;
  std::vector<std::pair<const ExportedValue*, Device>> placed_;
  std::vector<std::optional<int64_t>> largest_;
  std::vector<Report::Problem> problems_;
  Index seen_;
};

}  // namespace

std::shared_ptr<Model::Impl> read_unprepared(const std::string& path, const LoadOptions& options) {
  auto file = std::make_unique<MappedFile>(path);
  const Bytes bytes = file->bytes();
  return std::make_shared<Model::Impl>(std::move(file), bytes, path, options, linked_registry());
}

Report check(Model::Impl& model, const CheckOptions& options) { return Checker(model, options).run(); }

Report check(const std::string& path, const CheckOptions& options) {
  return check(*read_unprepared(path, options.loading), options);
}

}  // namespace taper

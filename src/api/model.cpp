#include <utility>

#include "api/model_impl.h"
#include "api/registry.h"
#include "api/tailoring.h"
#include "core/fail.h"
#include "core/fork.h"
#include "fake/fake_pass.h"
#include "formats/pt2/subclasses.h"
#include "lower/lower.h"
#include "runtime/heap_executor.h"

namespace taper {
namespace {

std::vector<Port> output_ports(const Program& program, const Graph& graph) {
  std::vector<Port> ports(graph.outputs.size());
  const ExportedOutput* exported = program.outputs.data();
  const ExportedOutput* const end = exported + program.outputs.size();
  for (size_t at = 0; at < ports.size(); ++at) {
    while (exported != end && exported->written_input >= 0) ++exported;
    if (exported != end) ports[at].path = exported++->path;
    ports[at].name = text("output_{}", at);
    ports[at].is_none = !graph.outputs[at].defined();
    if (!ports[at].is_none) set_port_type(ports[at], graph.output_type(static_cast<int64_t>(at)));
  }
  return ports;
}

Pt2 open_archive(const std::shared_ptr<Budget>& budget, Bytes bytes, std::string_view label,
                 std::string_view program, const Catalog& catalog) {
  const BudgetScope scope(budget);
  return {bytes, label, program, unwrapper_in(catalog)};
}

std::shared_ptr<const Model::Impl> prepared(std::unique_ptr<MappedFile> file, Bytes bytes,
                                            std::string_view label, const LoadOptions& options) {
  auto impl = std::make_shared<Model::Impl>(std::move(file), bytes, label, options, linked_registry());
  impl->prepare();
  return impl;
}

}  // namespace

Model::Impl::Impl(std::unique_ptr<MappedFile> mapped, Bytes bytes, std::string_view label,
                  const LoadOptions& options, Registry registry, const Impl* elder, bool portable)
    : first(elder != nullptr ? *elder : *this),
      budget(elder != nullptr ? elder->budget : std::make_shared<Budget>(options.max_memory)),
      file(std::move(mapped)),
      archive_bytes(bytes),
      entries(options.operators.empty() ? registry : options.operators),
      modes{options.int8, options.exact, portable},
      catalog(entries, modes),
      archive(open_archive(budget, bytes, label, options.program, catalog)),
      signature(archive.program()),
      input_count(archive.program().inputs.size()),
      constants(&archive, file.get()) {
  if (modes.int8 && modes.exact) fail("a model cannot be both exact and in int8");
  if (modes.int8 && std::ranges::none_of(entries, &Entry::is_for_int8))
    fail("this build of taper lacks int8: rebuild it with --int8");
}

Model::Impl::Impl(const Model& plain, Registry registry, bool shares_constants)
    : Impl(nullptr, plain.impl()->archive_bytes, "the model",
           {.program = std::string(plain.impl()->archive.program_name()), .exact = plain.impl()->modes.exact},
           registry, shares_constants ? plain.impl().get() : nullptr, plain.impl()->modes.portable) {
  owner = plain.impl();
  budget = plain.impl()->budget;
}

void Model::Impl::trace(std::span<const int64_t> sizes) const {
  FakePass pass(archive.program(), signature, sizes);
  pass.archive = &archive;
  pass.run();
}

void Model::Impl::prepare() {
  fork_generation();  // forks are watched from before other threads can have the model
  const BudgetScope scope(budget);
  if (const Tailoring* tailoring = linked_tailoring()) tailoring->check(*tailoring, *this);
  const Symbols symbols;
  Tracer tracer(catalog);
  try {
    trace(first_sizes());
  } catch (const Error&) {
    require_supported(catalog, archive.program().graph);  // which lists all that are missing
    throw;
  }
  outputs = output_ports(archive.program(), tracer.graph());
  for (const Graph::Write& write : tracer.graph().writes)
    written.push_back(write.input.node().args[0].integer());
  share_weights();
  plans_[lowerings_++] = lower(first.constants);
}

Model::Impl::~Impl() = default;

bool Model::Impl::writes_input(size_t port) const {
  return std::ranges::find(written, signature.position(port)) != written.end();
}

bool Model::Impl::is_weight(int64_t input) const {
  const std::span<const ExportedInput> inputs = archive.program().inputs;
  return input < std::ssize(inputs) && inputs[input].role != ExportedInput::Role::kUser;
}

std::unique_ptr<HeapPlan> Model::Impl::lower_at(std::span<const int64_t> sizes,
                                                const Variant* variant) const {
  const Tracer tracer(catalog);
  trace(sizes);
  if (variant != nullptr) variant->edit();
  share_weights();
  return lower(first.constants);
}

const std::shared_ptr<HeapPlan>& Model::Impl::lowered_for(std::span<const int64_t> sizes,
                                                          const Variant* variant) const {
  const int64_t number = variant != nullptr ? variants_.insert(variant->name, variants_.size() + 1) : 0;
  for (size_t at = 0; at < kMaxPlans; ++at) {
    if (plans_[at] != nullptr && plan_variants_[at] == number && HeapExecutor(*plans_[at]).bind(sizes))
      return plans_[at];
  }
  const Symbols symbols;
  const size_t at = lowerings_ % kMaxPlans;
  plans_[at] = lower_at(sizes, variant);
  plan_variants_[at] = number;
  ++lowerings_;
  return plans_[at];
}

std::shared_ptr<const HeapPlan> Model::Impl::plan_for(std::span<const int64_t> sizes, ThreadPool* pool,
                                                      const Variant* variant) const {
  const BudgetScope scope(budget);
  const ForkSafeLock lock(first.mutex);
  const std::shared_ptr<HeapPlan>& plan = lowered_for(sizes, variant);
  first.constants.supply(*plan, pool);
  return plan;
}

Model Model::load(const std::string& path, const LoadOptions& options) {
  auto file = std::make_unique<MappedFile>(path);
  const Bytes bytes = file->bytes();
  return Model(prepared(std::move(file), bytes, path, options));
}

Model Model::load(std::span<const std::byte> bytes, const LoadOptions& options) {
  return Model(prepared(nullptr, bytes, "the model", options));
}

const std::vector<Port>& Model::inputs() const { return impl_->signature.ports(); }
const std::vector<Port>& Model::outputs() const { return impl_->outputs; }

std::vector<Tensor> Model::sample_inputs() const {
  const BudgetScope scope(impl_->budget);
  return impl_->archive.sample_inputs();
}

std::vector<std::string> Model::programs() const { return impl_->archive.programs(); }
std::vector<std::string> Model::extra_files() const { return impl_->archive.extra_files(); }

std::string Model::extra_file(const std::string& name) const {
  const BudgetScope scope(impl_->budget);
  return impl_->archive.extra_file(name);
}

}  // namespace taper

#include <utility>

#include "api/model_impl.h"
#include "api/registry.h"
#include "core/fail.h"
#include "fake/fake_pass.h"
#include "lower/lower.h"
#include "runtime/executor.h"

namespace taper {
namespace {

std::vector<Port> output_ports(const Program& program, const Graph& graph) {
  std::vector<Port> ports(graph.outputs.size());
  size_t at = 0;
  for (const ExportedOutput& output : program.outputs) {
    if (output.written_input >= 0) continue;
    ports[at].name = text("output_{}", at);
    ports[at].path = output.path;
    if (graph.outputs[at].defined()) set_port_type(ports[at], graph.outputs[at].type());
    ++at;
  }
  return ports;
}

}  // namespace

Model::Impl::Impl(std::unique_ptr<MappedFile> mapped, Bytes bytes, std::string_view label,
                  const LoadOptions& options, Registry registry)
    : file(std::move(mapped)),
      archive(bytes, label, options.program),
      catalog(registry),
      signature(archive.program()),
      constants_(&archive, file.get()) {
  require_supported(catalog, archive.program().graph);
  const Symbols symbols;
  Tracer tracer(catalog);
  FakePass(archive.program(), signature, signature.export_sizes()).run();
  outputs = output_ports(archive.program(), tracer.graph());
  for (const Graph::Write& write : tracer.graph().writes)
    written.push_back(write.input.node().args[0].integer());
  require_own_storages();
  plans_[lowerings_++] = lower(constants_);
}

Model::Impl::~Impl() = default;

// A Session copies each written weight, so a write would not reach another weight in the same storage.
void Model::Impl::require_own_storages() const {
  const Program& program = archive.program();
  const auto storage_key = [&](int64_t input) {
    const bool is_weight = program.inputs[input].role != ExportedInput::Role::kUser;
    return is_weight ? text("{}", archive.storage_id(input)) : text("input {}", input);
  };
  Index owners;
  for (const int64_t input : written) owners.insert(storage_key(input), input);
  for (int64_t input = 0; input < std::ssize(program.inputs) && !written.empty(); ++input) {
    const int64_t owner = owners.find(storage_key(input));
    if (owner != Index::kAbsent && owner != input) {
      fail("the model writes '{}', which shares its storage with '{}'", program.inputs[owner].name,
           program.inputs[input].name);
    }
  }
}

std::shared_ptr<const Plan> Model::Impl::plan_for(std::span<const int64_t> sizes, ThreadPool* pool) const {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Plan>* plan = plans_.data();
  while (plan != plans_.end() && (*plan == nullptr || !Executor(**plan).bind(sizes))) ++plan;
  if (plan == plans_.end()) {
    const Symbols symbols;
    const Tracer tracer(catalog);
    FakePass(archive.program(), signature, sizes).run();
    plan = &plans_[lowerings_ % kMaxPlans];
    *plan = lower(constants_);
    ++lowerings_;
  }
  constants_.supply(**plan, pool);
  return *plan;
}

Model Model::load(const std::string& path, const LoadOptions& options) {
  auto file = std::make_unique<MappedFile>(path);
  const Bytes bytes = file->bytes();
  return Model(std::make_shared<Impl>(std::move(file), bytes, path, options, linked_registry()));
}

Model Model::load(std::span<const std::byte> bytes, const LoadOptions& options) {
  return Model(std::make_shared<Impl>(nullptr, bytes, "the model", options, linked_registry()));
}

const std::vector<Port>& Model::inputs() const { return impl_->signature.ports(); }
const std::vector<Port>& Model::outputs() const { return impl_->outputs; }
std::vector<Tensor> Model::sample_inputs() const { return impl_->archive.sample_inputs(); }
std::vector<std::string> Model::programs() const { return impl_->archive.programs(); }
std::vector<std::string> Model::extra_files() const { return impl_->archive.extra_files(); }
std::string Model::extra_file(const std::string& name) const { return impl_->archive.extra_file(name); }

}  // namespace taper

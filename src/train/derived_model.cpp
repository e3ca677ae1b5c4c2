#include "train/derived_model.h"

#include "api/registry.h"
#include "core/fail.h"
#include "formats/stored_tensor.h"
#include "graph/graph.h"

namespace taper {
namespace {

std::vector<const Entry*> for_training(Registry plain) {
  if (linked_gradients().empty()) {
    fail(
        "this build of taper has no gradients, so it cannot train\n"
        "  rebuild with: taper build --train, or for the whole library with -DTAPER_GRADIENTS=ON");
  }
  return with_gradients(plain);
}

}  // namespace

DerivedModel::DerivedModel(const Model& plain, bool shares_constants)
    : DerivedModel(plain, for_training(plain.impl()->entries), shares_constants) {}

DerivedModel::DerivedModel(const Model& plain, std::vector<const Entry*> both, bool shares_constants)
    : Impl(plain, both, shares_constants), own_entries_(std::move(both)) {}

std::vector<Value> DerivedModel::trace_program(std::span<const int64_t> sizes) const {
  Impl::trace(sizes);
  std::vector<Value> sources(archive.program().inputs.size());
  for (const Node* node : Tracer::current().graph().nodes) {
    if (node->op->role != Role::kInput && node->op->role != Role::kConstant) continue;
    const int64_t input = node->args[0].integer();
    if (input < std::ssize(sources) && !sources[input].defined()) sources[input] = node->result();
  }
  return sources;
}

Model model_like(const Model::Impl& other, const Blob& archive) {
  const LoadOptions options = {.program = std::string(other.archive.program_name()),
                               .int8 = other.modes.int8,
                               .exact = other.modes.exact};
  const auto made = std::make_shared<Model::Impl>(nullptr, archive.bytes, other.archive.label(), options,
                                                  other.entries, nullptr, other.modes.portable);
  made->owner = archive.owner;
  made->budget = other.budget;
  made->prepare();
  return Model(made);
}

std::vector<int64_t> first_of_ties(const Pt2& archive) {
  const std::span<const ExportedInput> inputs = archive.program().inputs;
  std::vector<int64_t> firsts(inputs.size());
  Index places;
  for (int64_t input = 0; input < std::ssize(inputs); ++input) {
    firsts[input] = input;
    if (inputs[input].role != ExportedInput::Role::kParameter) continue;
    const StoredTensor& stored = archive.placement(input);
    // Empty tensors need not own their storage.
    if (std::ranges::find(stored.sizes, 0) != stored.sizes.end()) continue;
    firsts[input] = places.insert(text("{} {} {} {} {}", archive.storage_id(input), stored.dtype,
                                       stored.offset, stored.sizes.slice(0), stored.strides.slice(0)),
                                  input);
  }
  return firsts;
}

const ExportedValue* recorded_input(const Program& program, int64_t input) {
  const ExportedArg& arg = program.graph.inputs[input];
  return arg.kind == ExportedArg::Kind::kValue ? &program.graph.values[arg.integer] : nullptr;
}

bool is_float_parameter(const Program& program, int64_t input) {
  const ExportedValue* const recorded = recorded_input(program, input);
  return program.inputs[input].role == ExportedInput::Role::kParameter && recorded != nullptr &&
         is_float(recorded->dtype);
}

}  // namespace taper

#include "api/session_state.h"

#include "formats/inflate.h"
#include "formats/zip.h"

namespace taper {
namespace {

StoredTensor type_of_buffer(const Model::Impl& model, int64_t input) {
  StoredTensor type = model.archive.placement(input);
  if (model.keeps_parts()) type.sizes = Ints(model.initial_state(input).shape());
  return type;
}

}  // namespace

StateBuffer::StateBuffer(const Model::Impl& owner, int64_t place)
    : model(owner), input(place), type(type_of_buffer(owner, place)), memory(type.lay_out_densely()) {}

void StateBuffer::reset() {
  const BudgetScope scope(model.budget);
  const ZipEntry& storage = model.archive.storage(input);
  // An empty cache may be gigabytes, which are not worth reading or inflating.
  if (memory.is_sparse() && storage.size >= std::ssize(memory.bytes()) &&
      storage.crc == zip_checksum_of_zeros(storage.size)) {
    memory.clear();
  } else {
    memory.assign(model.initial_state(input).contiguous().data());
  }
  if (memory.is_sparse() && model.first.file != nullptr) model.first.file->release(storage.packed);
}

SessionState::SessionState(const SessionOptions& given)
    : options(given), pool(pool_for(given)), workspace(pool.get()) {
  workspace.context.random.seed = given.seed;
}

SessionState::~SessionState() = default;

StateBuffer& SessionState::add_buffer(const Model::Impl& model, int64_t input) {
  const BudgetScope scope(model.budget);
  return buffers.emplace_back(model, input);
}

void SessionState::reset() {
  cached_ids = kTorn;
  for (StateBuffer& buffer : buffers) buffer.reset();
  ids.clear();
  cached_ids = 0;
}

void Session::reset() { impl_->state->reset(); }

void Session::cancel() noexcept {
  impl_->state->stops_generating = true;
  if (!impl_->state->finishes_calls) impl_->workspace.context.cancelled = true;
}

}  // namespace taper

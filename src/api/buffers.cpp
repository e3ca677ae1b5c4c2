// A session's buffers, by name.
#include <algorithm>

#include "api/session_state.h"
#include "core/fail.h"
#include "core/view.h"
#include "formats/stored_tensor.h"
#include "formats/zip.h"

namespace taper {
namespace {

StateBuffer& buffer_named(SessionState& state, const std::string& name) {
  const auto found = std::ranges::find(state.buffers, name, &StateBuffer::name);
  if (found != state.buffers.end()) return *found;
  if (state.buffers.empty()) fail("the model writes no buffer, so it has none named '{}'", name);
  fail("the model writes no buffer named '{}'; the first of its {} is '{}'", name, state.buffers.size(),
       state.buffers.front().name());
}

void assign_tensor(StateBuffer& buffer, const Tensor& value) {
  const size_t bools = value.dtype() == DType::kBool ? value.numel() : 0;
  const Tensor dense = value.contiguous();
  buffer.memory.assign(dense.data());
  if (!are_plain_bools({static_cast<const std::byte*>(dense.data()), bools}))
    make_plain_bools(buffer.memory.bytes());
}

// Each buffer has a copy of its own, so a write to one goes to the others by way of the storage they share.
void assign_with_sharers(SessionState& state, const StateBuffer& target, const Tensor& value) {
  const Pt2& archive = target.model.archive;
  Blob storage;
  const int64_t size = archive.storage(target.input).size;
  std::fill_n(storage.allocate(size), size, std::byte{0});
  const auto place_of = [&](const StateBuffer& buffer) {
    return archive.placement(buffer.input).load(storage, /*copy=*/false);
  };
  std::vector<std::pair<StateBuffer*, Tensor>> sharers;
  for (StateBuffer& buffer : state.buffers) {
    if (&buffer.model == &target.model &&
        archive.storage_id(buffer.input) == archive.storage_id(target.input))
      sharers.emplace_back(&buffer, place_of(buffer));
  }
  const Tensor target_place = place_of(target);
  for (const auto& [buffer, place] : sharers) copy_elements(view_of(buffer->tensor()), view_of(place));
  copy_elements(view_of(value), view_of(target_place));
  for (const auto& [buffer, place] : sharers) assign_tensor(*buffer, place);
}

}  // namespace

Tensor StateBuffer::tensor() const {
  return Tensor::wrap(memory.bytes().data(), type.dtype, Extents(type.sizes.data(), type.sizes.size()));
}

std::vector<Port> Session::buffers() const {
  std::vector<Port> ports;
  for (const StateBuffer& buffer : impl_->state->buffers) {
    const Tensor tensor = buffer.tensor();
    Port& port = ports.emplace_back();
    port.name = port.path = buffer.name();
    port.dtype = tensor.dtype();
    for (const int64_t size : tensor.shape()) port.shape.push_back({text("{}", size), size, size});
  }
  return ports;
}

Tensor Session::read_buffer(const std::string& name) const {
  const BudgetScope scope(impl_->model->budget);
  const StateBuffer& buffer = buffer_named(*impl_->state, name);
  const Tensor own = buffer.tensor();
  Tensor copy = Tensor::empty(own.dtype(), own.shape());
  std::ranges::copy(buffer.memory.read_all(), static_cast<std::byte*>(copy.data()));
  return copy;
}

void Session::write_buffer(const std::string& name, const Tensor& value) {
  const BudgetScope scope(impl_->model->budget);
  StateBuffer& buffer = buffer_named(*impl_->state, name);
  const Tensor own = buffer.tensor();
  if (!value.defined() || value.dtype() != own.dtype() || !std::ranges::equal(value.shape(), own.shape())) {
    fail("the buffer '{}' is {}{}, but the value for it is {}", name, own.dtype(), own.shape(),
         value.defined() ? text("{}{}", value.dtype(), value.shape()) : "missing");
  }
  if (buffer.model.archive.shares_elements(buffer.input))
    return assign_with_sharers(*impl_->state, buffer, value);
  assign_tensor(buffer, value);
}

}  // namespace taper

#include "runner.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <thread>

#include "api/session_impl.h"
#include "core/fail.h"
#include "core/fork.h"
#include "formats/stored_tensor.h"
#include "gil.h"
#include "structure.h"

namespace taper::python {

struct Runner::Seat {
  Seat(const Model& model, const SessionOptions& options) : session(model, options) {
    session.impl().workspace.context.poll = WithoutGil::cancel_if_interrupted;
  }

  Session session;
  std::timed_mutex turn;
  std::atomic<std::thread::id> user;
  int64_t generation = fork_generation();
};

Runner::Runner(const Model& model, const SessionOptions& options, nb::callable adapt)
    : model_(model), options_(options), adapt_(std::move(adapt)), returned_ports_(returned_ports(model)) {
  const WithoutGil released;
  seat_ = std::make_unique<Seat>(model, options);
}

Runner::~Runner() = default;

// If another thread was in the middle of a call at a fork, the child cannot use that session, or even free
// it.
Runner::Seat& Runner::seat() {
  if (seat_->generation != fork_generation()) {
    if (!std::unique_lock(seat_->turn, std::try_to_lock)) {
      auto fresh = std::make_unique<Seat>(model_, options_);
      static_cast<void>(std::exchange(seat_, std::move(fresh)).release());
    }
    seat_->generation = fork_generation();
  }
  return *seat_;
}

template <class Work>
void Runner::take_turn(const Work& work) {
  Seat& own = seat();
  if (own.user == std::this_thread::get_id())
    fail("a signal handler cannot use the model that it interrupted");
  WithoutGil released;
  std::unique_lock turn(own.turn, std::try_to_lock);
  while (!turn && !turn.try_lock_for(std::chrono::milliseconds(20))) {
    if (released.interrupted()) released.rethrow();
  }
  own.user = std::this_thread::get_id();
  try {
    work(own.session);
  } catch (...) {
    own.user = std::thread::id();
    released.rethrow();
    throw;
  }
  own.user = std::thread::id();
}

Array Runner::import_input(nb::handle value, size_t port, bool& from_torch) const {
  const bool written = seat_->session.impl().is_written(port);
  if (std::strcmp(Py_TYPE(value.ptr())->tp_name, "numpy.ndarray") == 0) {
    Array array = import_array(value, written);
    if (array.is_valid() && reinterpret_cast<uintptr_t>(array.data()) % array.itemsize() == 0) return array;
  }
  const nb::object adapted = adapt_(value, port, written);
  from_torch = from_torch || nb::cast<bool>(adapted[1]);
  Array array = import_array(adapted[0], written);
  if (!array.is_valid())
    fail(written ? "the model writes to it, so it must be writable" : "its dtype is not one of taper's");
  return array;
}

nb::list Runner::run(const nb::tuple& inputs) {
  const std::vector<Port>& ports = model_.inputs();
  std::vector<Array> arrays(inputs.size());
  std::vector<Tensor> tensors(inputs.size());
  std::vector<bool> are_torch(inputs.size());
  bool from_torch = false;
  for (size_t port = 0; port < std::min(inputs.size(), ports.size()); ++port) {
    try {
      bool is_torch = false;
      arrays[port] = import_input(inputs[port], port, is_torch);
      are_torch[port] = is_torch;
      from_torch = from_torch || is_torch;
      tensors[port] = tensor_of(arrays[port]);
    } catch (const Error& error) {
      fail("input '{}': {}", ports[port].path, error.what());
    }
  }
  // An input that is returned unchanged serves as that output, and the plan then skips the copy.
  const auto returned = [&](size_t at) {
    const auto port = static_cast<size_t>(returned_ports_[at]);
    return port < tensors.size() && tensors[port].is_contiguous() && are_torch[port] == from_torch;
  };
  std::vector<Tensor> outputs(returned_ports_.size());
  for (size_t at = 0; at < outputs.size(); ++at) {
    if (returned(at)) outputs[at] = tensors[returned_ports_[at]];
  }
  take_turn([&](Session& session) { session.impl().execute(tensors, outputs); });
  nb::list results;
  for (size_t at = 0; at < outputs.size(); ++at)
    results.append(returned(at) ? nb::borrow(inputs[returned_ports_[at]])
                                : export_array(outputs[at], from_torch));
  return results;
}

nb::dict Runner::written_weights() {
  const Model::Impl& model = *model_.impl();
  nb::dict weights;
  for (const int64_t input : model.written) {
    if (!model.is_weight(input)) continue;
    const StoredTensor& stored = model.archive.placement(input);
    const Tensor current = Tensor::wrap(seat().session.impl().addresses[input], stored.dtype,
                                        Extents(stored.sizes.data(), stored.sizes.size()));
    weights[to_str(model.archive.program().inputs[input].name)] = export_array(current, true);
  }
  return weights;
}

void Runner::reset() {
  take_turn([](Session& session) { session.reset(); });
}

void Runner::cancel() { seat_->session.cancel(); }

}  // namespace taper::python

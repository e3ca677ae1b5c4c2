#include "runner.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <thread>

#include "api/session_impl.h"
#include "core/fail.h"
#include "core/fork.h"
#include "gil.h"
#include "inspect/dump.h"
#include "inspect/find_nan.h"
#include "structure.h"

namespace taper::python {

struct Runner::Seat {
  Seat(Session opened, const std::vector<std::string>& programs) {
    opened.impl().workspace.context.poll = WithoutGil::cancel_if_interrupted;
    for (const std::string& name : programs) sessions.push_back(opened.program(name));
    if (programs.empty()) sessions.push_back(std::move(opened));
  }

  std::vector<Session> sessions;  // the one session, as each of its programs
  std::timed_mutex turn;
  std::atomic<std::thread::id> user;
  int64_t generation = fork_generation();
};

struct Runner::Shared {
  std::unique_ptr<Seat> new_seat(const Model& model) const {
    return std::make_unique<Seat>(
        programs.empty() ? Session(model, options) : Session::for_programs(model, programs, options),
        programs);
  }

  nb::object owner;
  std::vector<std::string> programs;
  SessionOptions options;
  std::unique_ptr<Seat> seat{};
  int64_t cancel_count = 0;
};

Runner::Runner(const Model& model, nb::object owner, std::vector<std::string> programs,
               const SessionOptions& options, nb::callable adapt)
    : shared_(std::make_shared<Shared>(Shared{std::move(owner), std::move(programs), options})),
      model_(model),
      adapt_(std::move(adapt)),
      returned_ports_(returned_ports(model)) {
  program_ = place_of(model.impl()->archive.program_name());
  const WithoutGil released;
  shared_->seat = shared_->new_seat(model);
}

// If another thread was in the middle of a call at a fork, the child cannot use that session, or even free
// it.
Runner::Seat& Runner::seat() {
  std::unique_ptr<Seat>& seat = shared_->seat;
  if (seat->generation != fork_generation()) {
    if (!std::unique_lock(seat->turn, std::try_to_lock))
      static_cast<void>(std::exchange(seat, shared_->new_seat(model_)).release());
    seat->generation = fork_generation();
  }
  return *seat;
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
    work(own.sessions[program_]);
  } catch (...) {
    own.user = std::thread::id();
    released.rethrow();
    throw;
  }
  own.user = std::thread::id();
}

// It is 0 in a session of one program, whose list is empty.
size_t Runner::place_of(std::string_view program) const {
  return std::ranges::find(shared_->programs, program) - shared_->programs.begin();
}

Runner Runner::program(const std::string& name, nb::callable adapt) {
  Runner other = *this;
  take_turn([&](const Session& session) { other.model_ = Model(session.program(name).impl().model); });
  other.program_ = place_of(name);
  other.returned_ports_ = returned_ports(other.model_);
  other.adapt_ = std::move(adapt);
  return other;
}

Runner Runner::fork() {
  Runner other = *this;
  other.shared_ = std::make_shared<Shared>(Shared{shared_->owner, shared_->programs, shared_->options});
  take_turn([&](const Session& session) {
    other.shared_->seat = std::make_unique<Seat>(session.fork(), shared_->programs);
  });
  return other;
}

Array Runner::import_input(nb::handle value, size_t port, bool& from_torch) const {
  const bool written = shared_->seat->sessions[program_].impl().model->writes_input(port);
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

struct Runner::Inputs {
  std::vector<Array> arrays;
  std::vector<Tensor> tensors;
  std::vector<bool> are_torch;
  bool from_torch = false;
};

Runner::Inputs Runner::import_inputs(const nb::tuple& values) const {
  const std::vector<Port>& ports = model_.inputs();
  Inputs own = {std::vector<Array>(values.size()), std::vector<Tensor>(values.size()),
                std::vector<bool>(values.size())};
  for (size_t port = 0; port < std::min(values.size(), ports.size()); ++port) {
    try {
      bool is_torch = false;
      own.arrays[port] = import_input(values[port], port, is_torch);
      own.are_torch[port] = is_torch;
      own.from_torch = own.from_torch || is_torch;
      own.tensors[port] = tensor_of(own.arrays[port]);
    } catch (const Error& error) {
      fail("input '{}': {}", ports[port].path, error.what());
    }
  }
  return own;
}

nb::object Runner::find_nan(const nb::tuple& inputs) {
  const Inputs own = import_inputs(inputs);
  std::optional<inspect::Finding> found;
  take_turn([&](const Session& session) { found = inspect::find_nan(session, own.tensors); });
  return found ? nb::object(to_strs({found->node, found->op, found->module, found->source, found->message}))
               : nb::none();
}

nb::dict Runner::dump(const nb::tuple& inputs, const std::vector<std::string>& patterns) {
  const Inputs own = import_inputs(inputs);
  std::vector<NamedTensor> values;
  take_turn([&](const Session& session) { values = inspect::dump(session, own.tensors, patterns); });
  return by_name(values, own.from_torch);
}

nb::list Runner::run(const nb::tuple& inputs) {
  const Inputs own = import_inputs(inputs);
  const std::vector<Tensor>& tensors = own.tensors;
  // An input that is returned unchanged serves as that output, and the plan then skips the copy.
  const auto returned = [&](size_t at) {
    const auto port = static_cast<size_t>(returned_ports_[at]);
    return port < tensors.size() && tensors[port].is_contiguous() && own.are_torch[port] == own.from_torch;
  };
  std::vector<Tensor> outputs(returned_ports_.size());
  for (size_t at = 0; at < outputs.size(); ++at) {
    if (returned(at)) outputs[at] = tensors[returned_ports_[at]];
  }
  take_turn([&](Session& session) { session.impl().execute(tensors, outputs); });
  nb::list results;
  for (size_t at = 0; at < outputs.size(); ++at)
    results.append(returned(at) ? nb::borrow(inputs[returned_ports_[at]])
                                : export_array(outputs[at], own.from_torch));
  return results;
}

std::vector<int64_t> Runner::generate(const std::vector<int64_t>& prompt, GenerateOptions options,
                                      const nb::dict& inputs) {
  const std::vector<Port>& ports = model_.inputs();
  std::vector<Array> arrays;
  for (const auto& [key, value] : inputs) {
    const auto name = nb::cast<std::string>(key);
    const size_t port = std::ranges::find(ports, name, &Port::name) - ports.begin();
    try {
      bool from_torch = false;
      arrays.push_back(port < ports.size() ? import_input(value, port, from_torch)
                                           : import_array(value, false));
      options.inputs.push_back({name, arrays.back().is_valid() ? tensor_of(arrays.back()) : Tensor()});
    } catch (const Error& error) {
      fail("input '{}': {}", name, error.what());
    }
  }
  std::vector<int64_t> chosen;
  take_turn([&](Session& session) { chosen = session.generate(prompt, options); });
  return chosen;
}

std::vector<int64_t> Runner::ids() {
  std::vector<int64_t> all;
  take_turn([&](const Session& session) { all = session.ids(); });
  return all;
}

std::vector<Port> Runner::buffers() { return seat().sessions[program_].buffers(); }

nb::object Runner::read_buffer(const std::string& name) {
  Tensor value;
  take_turn([&](const Session& session) { value = session.read_buffer(name); });
  return export_array(value, false);
}

void Runner::write_buffer(const std::string& name, nb::handle array) {
  const Array imported = import_array(array, false);
  if (!imported.is_valid())
    fail("the value for the buffer '{}' has a dtype that is not one of taper's", name);
  const Tensor value = tensor_of(imported);
  take_turn([&](Session& session) { session.write_buffer(name, value); });
}

void Runner::save_state(const std::string& path) {
  take_turn([&](const Session& session) { session.save_state(path); });
}

void Runner::restore_state(const std::string& path) {
  take_turn([&](Session& session) { session.restore_state(path); });
}

void Runner::reset() {
  take_turn([](Session& session) { session.reset(); });
}

void Runner::cancel() {
  ++shared_->cancel_count;
  shared_->seat->sessions[program_].cancel();
}

int64_t Runner::cancel_count() const { return shared_->cancel_count; }

}  // namespace taper::python

#include "api/programs.h"

#include <algorithm>

#include "core/fail.h"
#include "formats/stored_tensor.h"
#include "graph/graph.h"
#include "graph/sources.h"

namespace taper {
namespace {

// A program alone takes a buffer that it only reads for a constant.
struct WrittenByOthers final : Variant {
  explicit WrittenByOthers(std::vector<int64_t> sorted) : inputs(std::move(sorted)) {
    name = text("others write {}", std::span<const int64_t>(inputs));
  }

  void edit() const override {
    for (Node* node : Tracer::current().graph().nodes) {
      if (node->op == &kConstant && std::ranges::binary_search(inputs, node->args[0].integer()))
        node->op = &kInput;
    }
  }

  std::vector<int64_t> inputs;
};

// For each of the program's inputs, the buffer of another program that has its name, or null.
std::vector<const StateBuffer*> namesakes_in(const SessionState& state, const Model::Impl& model) {
  std::vector<const StateBuffer*> others;
  Index places;
  for (const StateBuffer& buffer : state.buffers) {
    if (&buffer.model == &model) continue;
    places.insert(buffer.name(), std::ssize(others));
    others.push_back(&buffer);
  }
  const std::span<const ExportedInput> inputs = model.archive.program().inputs;
  std::vector<const StateBuffer*> found(model.input_count);
  for (int64_t input = 0; input < std::ssize(inputs); ++input) {
    const int64_t place = model.is_weight(input) ? places.find(inputs[input].name) : Index::kAbsent;
    if (place == Index::kAbsent) continue;
    const StateBuffer& buffer = *(found[input] = others[place]);
    const Tensor shared = buffer.tensor();
    const StoredTensor& own = model.archive.placement(input);
    if (own.dtype != shared.dtype() || !std::ranges::equal(own.sizes, shared.shape())) {
      fail("the programs cannot share '{}': it is {}{} in '{}', and {}{} in '{}'", buffer.name(),
           shared.dtype(), shared.shape(), buffer.model.archive.program_name(), own.dtype, own.sizes.slice(0),
           model.archive.program_name());
    }
  }
  return found;
}

Session ready_to_run(std::unique_ptr<Session::Impl> impl) {
  const BudgetScope scope(impl->model->budget);
  impl->executor_for(impl->model->first_sizes());
  return Session(std::move(impl));
}

Session opened(const std::vector<Model>& programs, const SessionOptions& options) {
  const auto state = std::make_shared<SessionState>(options);
  for (const Model& model : programs) {
    const Model::Impl& program = *state->programs.emplace_back(model.impl().get());
    const std::vector<const StateBuffer*> namesakes = namesakes_in(*state, program);
    for (const int64_t input : program.written) {
      if (program.is_weight(input) && namesakes[input] == nullptr) state->add_buffer(program, input);
    }
  }
  // An earlier program may read what a later one writes, and must agree on its type too.
  for (const Model::Impl* program : state->programs) namesakes_in(*state, *program);
  state->reset();
  return ready_to_run(joined(programs[0].impl(), state));
}

}  // namespace

std::shared_ptr<const Variant> written_by_others(std::vector<int64_t> inputs) {
  return inputs.empty() ? nullptr : std::make_shared<WrittenByOthers>(std::move(inputs));
}

std::unique_ptr<Session::Impl> joined(std::shared_ptr<const Model::Impl> model,
                                      std::shared_ptr<SessionState> state) {
  auto session = std::make_unique<Session::Impl>(std::move(model), state->pool, &state->workspace);
  session->state = std::move(state);
  const Model::Impl& own = *session->model;
  const std::vector<const StateBuffer*> namesakes = namesakes_in(*session->state, own);
  std::vector<int64_t> only_read;
  for (int64_t input = 0; input < std::ssize(namesakes); ++input) {
    if (namesakes[input] == nullptr) continue;
    session->addresses[input] = namesakes[input]->memory.bytes().data();
    if (!std::ranges::binary_search(own.written, input)) only_read.push_back(input);
  }
  for (const StateBuffer& buffer : session->state->buffers) {
    if (&buffer.model == &own) session->addresses[buffer.input] = buffer.memory.bytes().data();
  }
  session->variant = written_by_others(std::move(only_read));
  return session;
}

std::unique_ptr<Session::Impl> joined(const Session::Impl& session, const std::string& program) {
  std::string names;
  for (const Model::Impl* model : session.state->programs) {
    if (model->archive.program_name() == program) return joined({session.model, model}, session.state);
    append(names, names.empty() ? "{}" : ", {}", model->archive.program_name());
  }
  fail("the session was not opened for a program named '{}'; it has: {}", program, names);
}

Session::Session(const Model& model, const SessionOptions& options) : Session(opened({model}, options)) {}

Session Session::for_programs(const Model& model, const std::vector<std::string>& names,
                              const SessionOptions& options) {
  if (names.empty()) fail("a session needs at least one program");
  std::vector<Model> programs;
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) fail("the program '{}' is named twice", name);
    programs.push_back(model.program(name));
  }
  return opened(programs, options);
}

Session Session::program(const std::string& name) const { return ready_to_run(joined(*impl_, name)); }

Session Session::fork() const {
  const SessionState& own = *impl_->state;
  const auto copy = std::make_shared<SessionState>(own.options);
  copy->programs = own.programs;
  for (const StateBuffer& buffer : own.buffers)
    copy->add_buffer(buffer.model, buffer.input).memory.assign(buffer.memory.read_all().data());
  copy->workspace.context.random = own.workspace.context.random;
  copy->ids = own.ids;
  copy->cached_ids = own.cached_ids;
  return Session(joined(impl_->model, copy));
}

}  // namespace taper

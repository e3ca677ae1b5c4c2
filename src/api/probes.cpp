#include "api/probes.h"

#include <map>

#include "api/session_state.h"
#include "core/view.h"
#include "fake/fake_pass.h"
#include "graph/graph.h"
#include "ops/layout/joining.h"

namespace taper {
namespace {

// Each with its place among the outputs.
struct Probes {
  size_t count = 0;
  std::multimap<std::string, size_t, std::less<>> results{};
  std::multimap<const ExportedArg*, size_t> arguments{};
  Digest* digest = nullptr;
};

class ProbingPass final : public FakePass {
 public:
  ProbingPass(const Model::Impl& model, std::span<const int64_t> sizes, const Probes& probes)
      : FakePass(model.archive.program(), model.signature, sizes), probes_(probes) {
    archive = &model.archive;
  }

 private:
  void run_node(const ExportedNode& node) override {
    probe_all(node.inputs, false);
    // The blocks of no_grad and autocast are traced in line.
    const bool has_bodies = is_higher_order(node) && !node.target.starts_with("higher_order::wrap_with_");
    bodies_ += has_bodies ? 1 : 0;
    FakePass::run_node(node);
    bodies_ -= has_bodies ? 1 : 0;
    probe_all(node.outputs, true);
  }

  void probe_all(std::span<const ExportedArg> args,
                 bool are_results) {  // NOLINT(misc-no-recursion): lists hold no lists
    for (const ExportedArg& arg : args) {
      probe_all(arg.items, are_results);
      probe(arg, probes_.arguments.equal_range(&arg));
      if (are_results && arg.kind == ExportedArg::Kind::kValue)
        probe(arg, probes_.results.equal_range(graph().values[arg.integer].name));
    }
  }

  template <class Iterator>
  void probe(const ExportedArg& arg, std::pair<Iterator, Iterator> places) {
    for (Iterator place = places.first; bodies_ == 0 && place != places.second; ++place) {
      if (Tracer::current().graph().outputs[place->second].defined()) continue;
      const Arg value = read(variable(arg));
      if (value.kind() != Arg::Kind::kTensor) continue;
      Value& probed = seen_[value.tensor().operator->()];
      if (!probed.defined())
        probed = probes_.digest != nullptr ? probes_.digest(value.tensor()) : value.tensor();
      Tracer::current().graph().outputs[place->second] = probed;
    }
  }

  const Probes& probes_;
  std::map<const ValueData*, Value> seen_;
  int bodies_ = 0;  // around the current node
};

struct ProbedModel final : Model::Impl {
  ProbedModel(const Model& plain, Probes wanted)
      : Impl(nullptr, plain.impl()->archive_bytes, "the model",
             {.program = std::string(plain.impl()->archive.program_name()),
              .int8 = plain.impl()->modes.int8,
              .exact = plain.impl()->modes.exact},
             plain.impl()->entries),
        probes(std::move(wanted)) {
    owner = plain.impl();
    budget = plain.impl()->budget;
  }

  void trace(std::span<const int64_t> sizes) const override {
    Graph& graph = Tracer::current().graph();
    graph.outputs.resize(probes.count);
    ProbingPass(*static_cast<const Impl*>(owner.get()), sizes, probes).run();
    if (probes.digest == nullptr) return;
    graph.outputs.resize(probes.count);
    graph.complex_outputs.clear();
    const Value absent = probes.digest({});
    std::ranges::replace_if(
        graph.outputs, [](Value row) { return !row.defined(); }, absent);
    graph.outputs = {graph.outputs.empty() ? absent : stack(graph.outputs, 0)};
  }

  Probes probes;
};

Model probed(const Model& model, Probes probes) {
  const auto impl = std::make_shared<ProbedModel>(model, std::move(probes));
  impl->prepare();
  return Model(impl);
}

}  // namespace

Model with_probes(const Model& model, const std::vector<std::string>& names) {
  Probes probes;
  for (const std::string& name : names) probes.results.emplace(name, probes.count++);
  return probed(model, std::move(probes));
}

Model with_probes(const Model& model, const std::vector<const ExportedArg*>& arguments) {
  return with_digests(model, arguments, nullptr);
}

Model with_digests(const Model& model, const std::vector<const ExportedArg*>& arguments, Digest* digest) {
  Probes probes{.digest = digest};
  for (const ExportedArg* argument : arguments) probes.arguments.emplace(argument, probes.count++);
  return probed(model, std::move(probes));
}

std::vector<Tensor> run_beside(const Session& session, const Model& probed, std::span<const Tensor> inputs) {
  Session own(probed, session.impl().state->options);
  for (const Port& buffer : own.buffers()) own.write_buffer(buffer.name, session.read_buffer(buffer.name));
  own.impl().workspace.context.random = session.impl().workspace.context.random;
  std::vector<Tensor> given(inputs.begin(), inputs.end());
  for (size_t port = 0; port < std::min(given.size(), probed.inputs().size()); ++port) {
    if (!given[port].defined() || !probed.impl()->writes_input(port)) continue;
    given[port] = Tensor::empty(inputs[port].dtype(), inputs[port].shape());
    copy_elements(view_of(inputs[port]), view_of(given[port]));
  }
  return own.run(given);
}

}  // namespace taper

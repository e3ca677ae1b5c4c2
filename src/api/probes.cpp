#include "api/probes.h"

#include <map>

#include "api/model_impl.h"
#include "fake/fake_pass.h"
#include "graph/graph.h"

namespace taper {
namespace {

// Each with its place among the outputs.
struct Probes {
  size_t count = 0;
  std::multimap<std::string, size_t, std::less<>> results;
  std::multimap<const ExportedArg*, size_t> operands;
};

class ProbingPass final : public FakePass {
 public:
  ProbingPass(const Model::Impl& model, std::span<const int64_t> sizes, const Probes& probes)
      : FakePass(model.archive.program(), model.signature, sizes), probes_(probes) {
    archive = &model.archive;
  }

 private:
  void run_node(const ExportedNode& node) override {
    for (const ExportedArg& operand : node.inputs) probe(operand, probes_.operands.equal_range(&operand));
    // The blocks of no_grad and autocast are traced in line.
    const bool has_bodies = is_higher_order(node) && !node.target.starts_with("higher_order::wrap_with_");
    bodies_ += has_bodies ? 1 : 0;
    FakePass::run_node(node);
    bodies_ -= has_bodies ? 1 : 0;
    probe_results(node.outputs);
  }

  void probe_results(std::span<const ExportedArg> outputs) {
    for (const ExportedArg& output : outputs) {
      probe_results(output.items);
      if (output.kind == ExportedArg::Kind::kValue)
        probe(output, probes_.results.equal_range(graph().values[output.integer].name));
    }
  }

  template <class Iterator>
  void probe(const ExportedArg& arg, std::pair<Iterator, Iterator> places) {
    for (Iterator place = places.first; bodies_ == 0 && place != places.second; ++place) {
      if (Tracer::current().graph().outputs[place->second].defined()) continue;
      const Arg value = read(variable(arg));
      if (value.kind() == Arg::Kind::kTensor)
        Tracer::current().graph().outputs[place->second] = value.tensor();
    }
  }

  const Probes& probes_;
  int bodies_ = 0;  // around the current node
};

struct ProbedModel final : Model::Impl {
  ProbedModel(const Model& plain, Probes wanted)
      : Impl(plain, plain.impl()->entries), probes(std::move(wanted)) {}

  void trace(std::span<const int64_t> sizes) const override {
    Tracer::current().graph().outputs.resize(probes.count);
    ProbingPass(*static_cast<const Impl*>(owner.get()), sizes, probes).run();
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

Model with_probes(const Model& model, const std::vector<const ExportedArg*>& operands) {
  Probes probes;
  for (const ExportedArg* operand : operands) probes.operands.emplace(operand, probes.count++);
  return probed(model, std::move(probes));
}

}  // namespace taper

#include "probes.h"

#include "api/model_impl.h"
#include "fake/fake_pass.h"
#include "graph/graph.h"

namespace taper::python {
namespace {

class ProbingPass final : public FakePass {
 public:
  ProbingPass(const Model::Impl& model, std::span<const int64_t> sizes, const Index& places)
      : FakePass(model.archive.program(), model.signature, sizes), places_(places) {}

 private:
  void run_node(const ExportedNode& node) override {
    // The blocks of no_grad and autocast are traced in line.
    const bool has_bodies = is_higher_order(node) && !node.target.starts_with("higher_order::wrap_with_");
    bodies_ += has_bodies ? 1 : 0;
    FakePass::run_node(node);
    bodies_ -= has_bodies ? 1 : 0;
    if (bodies_ == 0) probe(node.outputs);
  }

  void probe(std::span<const ExportedArg> outputs) {
    for (const ExportedArg& output : outputs) {
      probe(output.items);
      if (output.kind != ExportedArg::Kind::kValue) continue;
      const int64_t place = places_.find(graph().values[output.integer].name);
      if (place == Index::kAbsent || Tracer::current().graph().outputs[place].defined()) continue;
      const Arg value = read(variable(output));
      if (value.kind() == Arg::Kind::kTensor) Tracer::current().graph().outputs[place] = value.tensor();
    }
  }

  const Index& places_;
  int bodies_ = 0;  // around the current node
};

struct ProbedModel final : Model::Impl {
  ProbedModel(const Model& plain, const std::vector<std::string>& names)
      : Impl(plain, plain.impl()->entries), count(names.size()) {
    for (size_t at = 0; at < names.size(); ++at) places.insert(names[at], static_cast<int64_t>(at));
  }

  void trace(std::span<const int64_t> sizes) const override {
    Tracer::current().graph().outputs.resize(count);
    ProbingPass(*this, sizes, places).run();
  }

  size_t count;
  Index places;
};

}  // namespace

Model with_probes(const Model& model, const std::vector<std::string>& names) {
  const auto probed = std::make_shared<ProbedModel>(model, names);
  probed->prepare();
  return Model(probed);
}

}  // namespace taper::python

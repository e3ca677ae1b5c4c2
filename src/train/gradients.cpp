// The gradients of one call.
#include "api/named_inputs.h"
#include "api/session_impl.h"
#include "core/element.h"
#include "core/fail.h"
#include "grad/feed.h"
#include "grad/reverse.h"
#include "graph/graph.h"
#include "ops/layout/factories.h"
#include "taper/trainer.h"
#include "train/derived_model.h"

namespace taper {
namespace {

// Its outputs are the gradients of Program::inputs, with None for those that can have none.
class GradientModel : public DerivedModel {
 public:
  GradientModel(const Model& model, std::span<const NamedTensor> cotangents)
      : DerivedModel(model), cotangents_(model.outputs().size()) {
    const std::vector<Port>& ports = model.outputs();
    for (const NamedTensor& cotangent : cotangents) {
      const auto port = std::ranges::find(ports, cotangent.name, &Port::name);
      if (port == ports.end())
        fail("'{}' names none of the model's {} outputs: output_0 is the first", cotangent.name,
             ports.size());
      NamedTensor& own =
          cotangents_[port - ports.begin()] = {text("the cotangent of {}", cotangent.name), cotangent.tensor};
      if (own.tensor.defined() && is_complex(port->dtype))
        own.tensor = view_as_parts(converted_to(port->dtype, own));
    }
  }

  void trace(std::span<const int64_t> sizes) const override {
    const Program& program = archive.program();
    std::vector<Value> sources = trace_program(sizes);
    for (int64_t input = 0; input < std::ssize(sources); ++input) {
      const bool is_real_input =
          !is_weight(input) && sources[input].defined() && is_float(sources[input].dtype());
      if (!is_real_input && !is_float_parameter(program, input)) sources[input] = {};
    }
    Graph& graph = Tracer::current().graph();
    std::vector<Value> gradients = differentiate(graph.outputs, fed_cotangents(graph.outputs), sources);
    const std::vector<int64_t> firsts = first_of_ties(archive);
    add_up_ties(gradients, firsts);
    graph.complex_outputs.clear();
    for (int64_t input = 0; input < std::ssize(sources); ++input) {
      // PyTorch's gradient of a complex number has that of each part as its parts.
      if (sources[input].defined() && is_complex(recorded_input(program, input)->dtype))
        graph.complex_outputs.push_back(input);
      gradients[input] = gradients[firsts[input]];
      if (sources[input].defined() && !gradients[input].defined())
        gradients[input] = full_like(sources[input], 0);
    }
    graph.outputs = gradients;
    // A weight that the model writes is an input, which a session supplies only for a write.
    for (Graph::Write& write : graph.writes) write.content = write.input;
  }

 private:
  std::vector<Value> fed_cotangents(Values results) const {
    std::vector<Value> fed(results.size());
    for (size_t at = 0; at < results.size(); ++at) {
      if (!cotangents_[at].tensor.defined()) continue;
      if (!results[at].defined() || !is_float(results[at].dtype()))
        fail("output_{} is not a floating-point tensor, so it takes no cotangent", at);
      fed[at] = fed_from(cotangents_[at], results[at].type());
    }
    return fed;
  }

  static void add_up_ties(std::span<Value> gradients, std::span<const int64_t> firsts) {
    for (int64_t input = 0; input < std::ssize(gradients); ++input) {
      if (firsts[input] != input) accumulate(gradients[firsts[input]], gradients[input]);
    }
  }

  std::vector<NamedTensor> cotangents_;  // one for each output
};

}  // namespace

std::vector<NamedTensor> gradients(const Model& model, std::span<const NamedTensor> inputs,
                                   std::span<const NamedTensor> cotangents, const SessionOptions& options) {
  const auto derived = std::make_shared<GradientModel>(model, cotangents);
  derived->prepare();
  const Program& program = derived->archive.program();
  const std::vector<Tensor> found =
      Session::Impl(derived, options).run(inputs_in_order(program, derived->signature, inputs));
  std::vector<NamedTensor> named;
  for (size_t input = 0; input < found.size(); ++input) {
    if (found[input].defined()) named.push_back({std::string(program.inputs[input].name), found[input]});
  }
  return named;
}

}  // namespace taper

#include "report/survey.h"

#include <set>

#include "api/check.h"
#include "api/registry.h"
#include "check/check_pass.h"
#include "core/fail.h"
#include "graph/rules.h"
#include "graph/sources.h"
#include "tools/profile.h"

namespace taper::report {
namespace {

constexpr size_t kMostParts = 40;

class SurveyingPass final : public CheckPass {
 public:
  SurveyingPass(Survey& survey, const InputSizes& inputs, const SizeChoice& choice,
                const HandlerTable& handlers)
      : CheckPass(survey.model->archive.program(), survey.model->signature, inputs, choice, handlers, false),
        survey_(survey) {}

 private:
  void run_node(const ExportedNode& node) override {
    note_types(node.inputs);
    CheckPass::run_node(node);
    note_types(node.outputs);
  }

  void note_types(std::span<const ExportedArg> args) {
    for_each_value(args, [&](const ExportedArg& arg) {
      std::string& type = survey_.types[&graph().values[arg.integer]];
      const Arg value = read(variable(arg));
      if (type.empty() && value.kind() == Arg::Kind::kTensor) type = text("{}", value.tensor());
      if (type.empty() && value.kind() == Arg::Kind::kNumber) type = text("{}", value.number());
    });
  }

  Arg call_operator(const Resolution& resolution, std::span<const Arg> args) override {
    const std::vector<Node*>& nodes = Tracer::current().graph().nodes;
    const size_t first = nodes.size();
    const Arg results = CheckPass::call_operator(resolution, args);
    const int64_t place = survey_.place_of({node().name, {}, {}, {}});
    if (place < 0) return results;
    NodeFacts facts;
    facts.handler = answerer() != nullptr ? answerer()->name : "";
    for (const Node* added : std::span(nodes).subspan(first)) {
      if (!added->op->primitive || (added->results.size() == 1 && number_in(added->result()))) continue;
      facts.flops = checked_add(facts.flops, flops_of(*added).value_or(0).estimate());
      if (++facts.part_count > kMostParts) continue;
      std::string& line = facts.parts.emplace_back(added->op->name());
      for (const Value result : added->results) append(line, " {}", result);
    }
    survey_.facts[place] = std::move(facts);
    return results;
  }

  Survey& survey_;
};

}  // namespace

Survey::Survey(std::shared_ptr<Model::Impl> unprepared, const LoadOptions& loading,
               std::span<const NamedTensor> given)
    : model(std::move(unprepared)),
      check(taper::check(*model, {.loading = loading, .tensors = {given.begin(), given.end()}})),
      graph(model->archive.program()),
      facts(graph.nodes.size()) {
  for (int64_t at = 0; at < std::ssize(graph.nodes); ++at) places_[graph.nodes[at].node->name.data()] = at;
  std::vector<int64_t> sizes;
  for (const Report::Symbol& symbol : check.symbols) {
    if (!symbol.data_dependent) sizes.push_back(symbol.size.example);
  }
  std::vector<std::optional<int64_t>> symbols =
      describe_nodes(loading.operators.empty() ? linked_registry() : loading.operators, sizes);
  count_weights();
  if (check.problems.empty()) follow_lowering(sizes, std::move(symbols));
}

int64_t Survey::place_of(const Origin& origin) const {
  const auto found = places_.find(origin.node.data());
  return found != places_.end() && !origin.node.empty() ? found->second : -1;
}

std::vector<std::optional<int64_t>> Survey::describe_nodes(Registry registry,
                                                           const std::vector<int64_t>& sizes) {
  const InputSizes inputs(model->archive.program(), model->signature);
  const SizeChoice choice = {sizes, std::vector<bool>(sizes.size())};
  const HandlerTable handlers(registry);
  const Symbols symbols;
  const Tracer tracer(model->catalog);
  SurveyingPass pass(*this, inputs, choice, handlers);
  pass.check();
  return pass.largest_symbols();
}

void Survey::count_weights() {
  std::set<std::pair<int64_t, int64_t>> counted;  // as weight_bytes() tells tied weights
  for (size_t at = 0; at < facts.size(); ++at) {
    for (const inspect::Use& use : graph.nodes[at].operands) {
      if (use.input < 0 || !model->is_weight(use.input) || graph.nodes[at].results.empty() ||
          !counted.emplace(model->archive.storage_id(use.input), use.value->offset.value).second)
        continue;
      auto bytes = static_cast<int64_t>(element_size(use.value->dtype));
      for (const RecordedSize& size : use.value->sizes) bytes = checked_mul(bytes, size.value);
      facts[at].weight_bytes = checked_add(facts[at].weight_bytes, bytes);
    }
  }
}

void Survey::measure(std::span<const Tensor> inputs, const SessionOptions& options, double seconds) {
  Session session(Model(model), options);
  session.run(inputs);
  for (const StepProfile& step : profile_steps(session, inputs, seconds)) {
    if (const int64_t place = place_of(step.origin); place >= 0)
      facts[place].milliseconds = facts[place].milliseconds.value_or(0) + step.median_ms;
  }
}

}  // namespace taper::report

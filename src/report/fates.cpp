// What lowering makes of each exported node.
#include "check/handled_pass.h"
#include "lower/lower.h"
#include "lower/rebuild.h"
#include "report/survey.h"
#include "tools/step_cost.h"

namespace taper::report {
namespace {

struct Traced {
  Value result;
  bool computes = false;
};

class FollowingPass final : public FakePass {
 public:
  FollowingPass(const Survey& survey, std::span<const int64_t> sizes)
      : FakePass(survey.model->archive.program(), survey.model->signature, sizes),
        traced(survey.facts.size()),
        survey_(survey) {
    archive = &survey.model->archive;
  }

  std::vector<Traced> traced;

 private:
  Arg call_operator(const Resolution& resolution, std::span<const Arg> args) override {
    const std::vector<Node*>& nodes = Tracer::current().graph().nodes;
    const size_t first = nodes.size();
    const Arg results = FakePass::call_operator(resolution, args);
    const int64_t place = survey_.place_of({node().name, {}, {}, {}});
    for (size_t at = first; at < nodes.size() && place >= 0; ++at) {
      const Node& added = *nodes[at];
      if (added.op->role != Role::kView && added.op->role != Role::kScalar && !added.results.empty())
        traced[place] = {added.result(), true};
    }
    return results;
  }

  const Survey& survey_;
};

// Whether each node's results change from call to call.
std::vector<bool> varying_nodes(const Survey& survey) {
  std::vector<bool> varies;
  for (const inspect::FlatNode& node : survey.graph.nodes) {
    const bool own = std::ranges::any_of(node.operands, [&](const inspect::Use& use) {
      if (use.input >= 0)
        return !survey.model->is_weight(use.input) ||
               std::ranges::count(survey.model->written, use.input) > 0;
      return use.maker < 0 || varies[use.maker];
    });
    varies.push_back(own);
  }
  return varies;
}

}  // namespace

void Survey::follow_lowering(std::span<const int64_t> sizes, std::vector<std::optional<int64_t>> symbols) {
  const Symbols table;
  const Tracer tracer(model->catalog);
  FollowingPass pass(*this, sizes);
  pass.run();
  Constants constants(&model->archive, nullptr);
  const std::unique_ptr<HeapPlan> plan = lower(constants);
  for (const Step& step : plan->plan->steps) {
    const int64_t place = step_nodes.emplace_back(place_of(plan->origins[step_nodes.size()]));
    if (place >= 0 && step.kernel != Step::kRemoved)
      facts[place].kernels.push_back(kernel_name(model->entries, *plan, step));
  }
  if (plan->plan->symbols.size() != std::ssize(symbols)) symbols.resize(sizes.size());
  if (std::optional<ArenaUse> use = arena_use(*plan, symbols)) buffers = std::move(use->buffers);

  // A node without steps of its own is computed where its result went, or else by its first user.
  const std::vector<bool> varies = varying_nodes(*this);
  std::vector<int64_t> hosts(facts.size(), -1);
  for (int64_t at = std::ssize(facts); at-- > 0;) {
    const inspect::FlatNode& node = graph.nodes[at];
    const auto [result, computes] = pass.traced[at];
    NodeFacts& own = facts[at];
    const int64_t heir = computes && node.outer == nullptr ? place_of(*follow(result).node().origin) : -1;
    if (heir >= 0 && !facts[heir].kernels.empty()) hosts[at] = heir;
    if (!own.kernels.empty()) hosts[at] = at;
    const auto is_tensor = [](const inspect::Use& use) {
      return use.value->kind == ExportedValue::Kind::kTensor;
    };
    own.fate = node.outer != nullptr                           ? Fate::kInBody
               : hosts[at] == at                               ? Fate::kRuns
               : std::ranges::none_of(node.results, is_tensor) ? Fate::kNumber
               : !varies[at]                                   ? Fate::kConstant
               : !computes                                     ? Fate::kView
               : hosts[at] >= 0                                ? Fate::kFused
                                                               : Fate::kUnused;
    if (own.fate == Fate::kFused) own.host = hosts[at];
    for (const inspect::Use& operand : node.operands) {
      if (operand.maker >= 0 && hosts[at] >= 0 && own.fate != Fate::kNumber) hosts[operand.maker] = hosts[at];
    }
  }
}

}  // namespace taper::report

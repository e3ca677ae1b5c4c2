#include "inspect/dump.h"

#include <algorithm>

#include "api/probes.h"
#include "api/session_impl.h"
#include "core/fail.h"
#include "core/nearest.h"
#include "inspect/flat_graph.h"

namespace taper::inspect {
namespace {

struct Candidate {
  std::string_view name;
  std::string_view other_name;
  std::string key;
  Use use;
  bool is_wanted = false;
};

std::vector<Candidate> candidates_of(const FlatGraph& graph) {
  std::vector<Candidate> all;
  for (const FlatNode& node : graph.nodes) {
    for (const Use& result : node.results) {
      if (node.outer == nullptr && result.value->kind == ExportedValue::Kind::kTensor)
        all.push_back({result.value->name, node.node->name, std::string(result.value->name), result});
    }
  }
  for (const auto& [module, results] : graph.module_results()) {
    for (const Use& result : results)
      all.push_back(
          {module, module, text(results.size() == 1 ? "{}" : "{}/{}", module, result.value->name), result});
  }
  std::ranges::stable_sort(all, {}, [](const Candidate& candidate) { return candidate.use.maker; });
  return all;
}

void choose(std::vector<Candidate>& all, const std::string& pattern) {
  const auto matches = [&](std::string_view name) {
    return name == pattern || matches_pattern(pattern, std::string(name));
  };
  bool has_any = false;
  for (Candidate& candidate : all) {
    if (matches(candidate.name) || matches(candidate.other_name)) has_any = candidate.is_wanted = true;
  }
  if (has_any) return;
  Nearest nearest(pattern);
  for (const Candidate& candidate : all) nearest.offer(candidate.name);
  fail("'{}' matches no node or module that gives a tensor, outside branches and loops{}", pattern,
       nearest.suggestion());
}

}  // namespace

std::vector<NamedTensor> dump(const Session& session, std::span<const Tensor> inputs,
                              std::span<const std::string> patterns) {
  const Model model(session.impl().model);
  std::vector<Candidate> all = candidates_of(FlatGraph(model.impl()->archive.program()));
  for (const std::string& pattern : patterns) choose(all, pattern);
  std::vector<NamedTensor> values;
  std::vector<const ExportedArg*> arguments;
  std::map<std::string, const ExportedArg*> taken;
  for (const Port& port : model.outputs()) taken[port.name] = nullptr;
  for (Candidate& candidate : all) {
    if (!candidate.is_wanted) continue;
    // A module may have the name of a node, as relu often has.
    while (taken.contains(candidate.key) && taken[candidate.key] != candidate.use.arg)
      append(candidate.key, "/{}", candidate.use.value->name);
    if (!taken.emplace(candidate.key, candidate.use.arg).second) continue;
    values.push_back({candidate.key, {}});
    arguments.push_back(candidate.use.arg);
  }
  const std::vector<Tensor> tensors = run_beside(session, with_probes(model, arguments), inputs);
  for (size_t at = 0; at < values.size(); ++at) values[at].tensor = tensors[at];
  std::erase_if(values, [](const NamedTensor& value) { return !value.tensor.defined(); });
  return values;
}

}  // namespace taper::inspect

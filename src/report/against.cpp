// Each layer's error beside the same layer of another file.
#include <cmath>

#include "api/probes.h"
#include "core/dtype.h"
#include "core/fail.h"
#include "grad/feed.h"
#include "report/survey.h"

namespace taper::report {
namespace {

using inspect::Use;
using Twins = std::map<int64_t, std::pair<Use, Use>>;  // by our node

constexpr int64_t kElementsAtOnce = int64_t{1} << 26;

// The results of a module are twins, and so are those of nodes that agree in name, module and operator.
Twins find_twins(const inspect::FlatGraph& ours, const inspect::FlatGraph& theirs) {
  Twins twins;
  const auto pair_up = [&](std::span<const Use> a, std::span<const Use> b) {
    for (size_t at = 0; a.size() == b.size() && at < a.size(); ++at) {
      const auto is_real = [](const Use& use) {
        return use.maker >= 0 && use.value->kind == ExportedValue::Kind::kTensor &&
               is_float(use.value->dtype) && !is_complex(use.value->dtype);
      };
      if (is_real(a[at]) && is_real(b[at]))
        twins.try_emplace(a[at].maker, ours.nodes[a[at].maker].results[a[at].result],
                          theirs.nodes[b[at].maker].results[b[at].result]);
    }
  };
  pair_up(ours.outputs, theirs.outputs);
  const auto their_modules = theirs.module_results();
  for (const auto& [module, results] : ours.module_results()) {
    if (const auto found = their_modules.find(module); found != their_modules.end())
      pair_up(results, found->second);
  }
  const auto key_of = [](const inspect::FlatNode& flat) {
    return std::array{flat.node->name, flat.node->module, flat.node->target};
  };
  std::map<std::array<std::string_view, 3>, const inspect::FlatNode*> their_nodes;
  for (const inspect::FlatNode& node : theirs.nodes) their_nodes.emplace(key_of(node), &node);
  for (const inspect::FlatNode& node : ours.nodes) {
    if (const auto found = their_nodes.find(key_of(node)); found != their_nodes.end())
      pair_up(node.results, found->second->results);
  }
  return twins;
}

std::optional<std::pair<double, double>> error_between(const Tensor& ours, const Tensor& theirs) {
  if (!ours.defined() || !theirs.defined() || !std::ranges::equal(ours.shape(), theirs.shape()))
    return std::nullopt;
  const Tensor a = converted_to(DType::kFloat32, {{}, ours});
  const Tensor b = converted_to(DType::kFloat32, {{}, theirs});
  const float* got = a.values<float>().data();
  double differences = 0;
  double squares = 0;
  double largest = 0;
  for (const double wanted : b.values<float>()) {
    const double own = *got++;
    // A mask's huge values would drown the rest.
    constexpr double kMasked = -1e30;
    if ((own < kMasked && wanted < kMasked) ||
        (!std::isfinite(wanted) && (own == wanted || (std::isnan(own) && std::isnan(wanted)))))
      continue;
    const double difference = std::isfinite(own - wanted) ? std::abs(own - wanted) : INFINITY;
    differences += difference * difference;
    squares += std::isfinite(wanted) ? wanted * wanted : 0;
    largest = std::max(largest, difference);
  }
  return std::pair(differences == 0 ? 0 : std::sqrt(differences / squares), largest);
}

}  // namespace

void Survey::compare(const Model& other, std::span<const Tensor> inputs, const SessionOptions& options) {
  const inspect::FlatGraph their_graph(other.impl()->archive.program());
  const Twins twins = find_twins(graph, their_graph);
  if (twins.empty()) fail("the two files have no layer or output in common");
  const Session our_session(Model(model), options);
  const Session their_session(other, options);
  for (auto next = twins.begin(); next != twins.end();) {
    std::vector<const ExportedArg*> our_args;
    std::vector<const ExportedArg*> their_args;
    auto first = next;
    for (double elements = 0; next != twins.end() && elements < kElementsAtOnce; ++next) {
      our_args.push_back(next->second.first.arg);
      their_args.push_back(next->second.second.arg);
      double own = 1;
      for (const RecordedSize& size : next->second.first.value->sizes)
        own *= static_cast<double>(std::abs(size.value));
      elements += own;
    }
    const std::vector<Tensor> ours = run_beside(our_session, with_probes(Model(model), our_args), inputs);
    const std::vector<Tensor> theirs = run_beside(their_session, with_probes(other, their_args), inputs);
    for (size_t at = 0; first != next; ++first, ++at)
      facts[first->first].error = error_between(ours[at], theirs[at]);
  }
}

}  // namespace taper::report

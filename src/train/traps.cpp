#include "train/traps.h"

#include "core/fail.h"

namespace taper {

void require_same_module(const TrainingState& state, const Model::Impl& model, const Model::Impl& other) {
  Index names;
  for (const ExportedInput& input : model.archive.program().inputs) names.insert(input.name, 0);
  for (const ExportedInput& input : other.archive.program().inputs) {
    if (input.role == ExportedInput::Role::kParameter && names.find(input.name) == Index::kAbsent)
      fail("the two models differ: the one for training lacks '{}'", input.name);
  }
  const auto is_trained = [&](int64_t place) { return place >= 0 && state.weights[place].trained; };
  if (std::ranges::none_of(state.places_in(other), is_trained))
    fail("the two models differ: the one for evaluation has none of the weights that are trained");
  if (state.frozen_checksum(model, &other) != state.frozen_checksum(other, &model))
    fail("the two models differ in weights that are not trained: export both from the same module");
}

std::vector<std::string> warnings_of(const TrainingSetup& setup) {
  const std::vector<LiveWeight>& weights = setup.state.weights;
  std::vector<std::string> found;
  const auto is_statistic = [&](const LiveWeight& weight) {
    return setup.state.name_of(weight).ends_with("running_mean");
  };
  const bool has_statistics = std::ranges::any_of(weights, is_statistic);
  if (!setup.options.eval_model && (has_statistics || !setup.random_node.empty())) {
    found.push_back(
        text("the model was exported in training mode, so the trained one will still {}\n  export it "
             "after eval() too, and give that as --eval-model",
             setup.random_node.empty() ? "normalise by each batch's own statistics"
                                       : "draw random numbers, as dropout does, in " + setup.random_node));
  }
  const auto moving = std::ranges::find_if(weights, &LiveWeight::is_frozen_statistic);
  if (moving != weights.end() && !setup.options.hold_statistics) {
    found.push_back(
        text("batch norm's statistics still move in frozen modules, as '{}' does\n  add "
             "--hold-statistics to keep them",
             setup.state.name_of(*moving)));
  }
  return found;
}

}  // namespace taper

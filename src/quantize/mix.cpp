#include "quantize/mix.h"

#include <bit>
#include <cmath>
#include <queue>

#include "core/fail.h"
#include "formats/strings.h"

namespace taper::quant {
namespace {

// A layer's error is usually 9% at 4 bits and 1 to 2% at 8. Beyond these it stands out.
constexpr double kTolerableAtInt4 = 0.16;
constexpr double kTolerableAtInt8 = 0.04;

// The share of the float32 weights' bytes that widening by default may fill, with room for the rest of a
// file.
constexpr double kInt4Budget = 0.18;
constexpr double kInt8Budget = 0.28;

// Wider activations take no bytes but some time, which counts as this share of the layer's bytes.
constexpr double kPriceOfActivations = 0.05;

// A layer that errs by so many times the tolerable is ruined, and is widened whatever that takes.
constexpr double kRuin = 3;

// What a scale for each group removes from a product's error. It is below the first where activations are
// bell-shaped. Where most products have outliers, their small errors add up.
constexpr double kGainOfUsualGroups = 0.012;
constexpr double kGainWorthGroups = 0.015;

// A table with at most this share of the weights is widened for next to nothing, in bytes or in time.
constexpr double kSmallShare = 0.02;
constexpr double kTolerableInSmallTable = 0.012;

double tolerable_error(const Layer& layer, Storage storage, double all_elements) {
  const bool is_looked_up =
      std::ranges::any_of(layer.uses, [](const Use& use) { return contains(use.node->target, "embedding"); });
  // One that is tied to a product does its harm twice, at both ends of the model.
  if (is_looked_up && layer.role == Role::kProduct && storage == Storage::kInt4) return kTolerableAtInt8;
  if (layer.role == Role::kTable && static_cast<double>(layer.elements()) <= kSmallShare * all_elements)
    return kTolerableInSmallTable;
  return storage == Storage::kInt4 ? kTolerableAtInt4 : kTolerableAtInt8;
}

void group_outliers(std::span<const Ladder> ladders, Mix& mix) {
  std::map<size_t, double> gains;
  for (size_t at = 0; at < ladders.size(); ++at) {
    const std::vector<Rung>& rungs = ladders[at].rungs();
    if (ladders[at].layer().role == Role::kProduct && rungs[0].form.activations == Activations::kRows &&
        rungs[1].form.activations == Activations::kGroups)
      gains[at] = std::sqrt(std::max(rungs[0].noise - rungs[1].noise, 0.0));
  }
  const auto has_outliers = [](const auto& item) { return item.second > kGainOfUsualGroups; };
  if (2 * std::ranges::count_if(gains, has_outliers) <= std::ssize(gains)) return;
  for (const auto& [at, gain] : gains) mix[at] = gain > kGainWorthGroups ? 1 : 0;
}

struct Step {
  bool operator<(const Step& other) const { return gain < other.gain; }

  double gain = 0;  // in noise, for each byte
  size_t layer = 0;
  size_t rung = 0;
};

Step best_step(const Ladder& ladder, size_t layer, size_t from, double influence) {
  const std::vector<Rung>& rungs = ladder.rungs();
  Step best{-INFINITY, layer, from + 1};
  for (size_t to = from + 1; to < rungs.size(); ++to) {
    const double price =
        static_cast<double>(std::max<int64_t>(rungs[to].bytes - rungs[from].bytes, 0)) +
        kPriceOfActivations * static_cast<double>(rungs[from].bytes * static_cast<int64_t>(to - from));
    const double gain = influence * (rungs[from].noise - rungs[to].noise) / price;
    if (gain > best.gain) best = {gain, layer, to};
  }
  return best;
}

// Every step from the narrowest mix to the original, the best first.
std::vector<Step> ranked_steps(std::span<const Ladder> ladders, const std::vector<double>& influences) {
  std::priority_queue<Step> next;
  const auto offer = [&](size_t layer, size_t from) {
    if (from + 1 < ladders[layer].rungs().size())
      next.push(best_step(ladders[layer], layer, from, influences[layer]));
  };
  for (size_t layer = 0; layer < ladders.size(); ++layer) offer(layer, 0);
  std::vector<Step> steps;
  while (!next.empty()) {
    steps.push_back(next.top());
    next.pop();
    offer(steps.back().layer, steps.back().rung);
  }
  return steps;
}

// How much of each layer's noise reaches the outputs.
std::vector<double> influences_of(std::span<const Ladder> ladders, const MixSearch& search) {
  constexpr double kUtterError = 1e3;
  std::vector<double> influences(ladders.size(), 1);
  Mix originals;
  for (const Ladder& ladder : ladders) originals.push_back(ladder.rungs().size() - 1);
  for (size_t layer = 0; search.measures_each_layer && layer < ladders.size(); ++layer) {
    search.progress("weighing layers", layer, ladders.size());
    const double noise = ladders[layer].rungs()[0].noise;
    if (noise == 0) continue;
    Mix alone = originals;
    alone[layer] = 0;
    influences[layer] = std::pow(std::min(search.error_of(alone), kUtterError), 2) / noise;
  }
  return influences;
}

}  // namespace

Mix default_mix(std::span<const Ladder> ladders, Width width) {
  Mix mix(ladders.size());
  if (width != Width::kInt4 && width != Width::kInt8) return mix;
  group_outliers(ladders, mix);
  double elements = 0;
  double spare = 0;
  for (const Ladder& ladder : ladders) {
    if (ladder.rungs().size() == 1) continue;
    elements += static_cast<double>(ladder.layer().elements());
    spare -= static_cast<double>(ladder.rungs()[0].bytes);
  }
  spare += (width == Width::kInt4 ? kInt4Budget : kInt8Budget) * sizeof(float) * elements;
  Dims worst_first = dims_up_to(ladders.size());
  std::ranges::stable_sort(worst_first, {}, [&](int64_t layer) { return -ladders[layer].rungs()[0].noise; });
  for (const int64_t layer : worst_first) {
    const std::vector<Rung>& rungs = ladders[layer].rungs();
    for (size_t& at = mix[layer]; at + 1 < rungs.size(); ++at) {
      const double error = std::sqrt(rungs[at].noise);
      const Storage storage = rungs[at].form.storage;
      const auto price = static_cast<double>(rungs[at + 1].bytes - rungs[at].bytes);
      const bool is_ruined =
          error > kRuin * (storage == Storage::kInt4 ? kTolerableAtInt4 : kTolerableAtInt8);
      if (error <= tolerable_error(ladders[layer].layer(), storage, elements)) break;
      if (price > std::max(spare, 0.0) && !is_ruined) break;
      spare -= price;
    }
  }
  return mix;
}

Mix smallest_mix(std::span<const Ladder> ladders, const MixSearch& search) {
  Mix narrowest(ladders.size());
  double error = search.error_of(narrowest);
  if (error <= search.max_error) return narrowest;
  const std::vector<Step> steps = ranked_steps(ladders, influences_of(ladders, search));
  const auto after = [&](size_t count) {
    Mix mix = narrowest;
    for (const Step& step : std::span(steps).first(count)) mix[step.layer] = step.rung;
    return mix;
  };
  size_t too_few = 0;
  size_t enough = steps.size();
  for (size_t round = 0; enough - too_few > 1; ++round) {
    search.progress("trying mixes", round, std::bit_width(steps.size()));
    const size_t middle = (too_few + enough) / 2;
    const double measured = search.error_of(after(middle));
    (measured <= search.max_error ? enough : too_few) = middle;
    error = std::min(error, measured);
  }
  if (enough == steps.size())
    fail("no mix with a narrower layer meets --max-error {}: the best has an error of {}", search.max_error,
         error);
  return after(enough);
}

}  // namespace taper::quant

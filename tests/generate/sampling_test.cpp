#include "generate/sampling.h"

#include "core/element.h"
#include "generation_fixtures.h"

namespace taper {
namespace {

const std::vector<double> kChances = {0.1, 0.4, 0, 0.05, 0.3, 0.15};

Tensor logits_for_chances(DType dtype = DType::kFloat32) {
  // The first row is there to be ignored.
  Tensor logits = Tensor::empty(dtype, {2, 6});
  for (int64_t id = 0; id < 6; ++id) {
    write_element(logits, id, Number(int64_t{id}));
    write_element(logits, 6 + id, Number(std::log(kChances[id]) + 1));
  }
  return logits;
}

void expect_frequencies(const GenerateOptions& options, std::vector<double> weights) {
  constexpr int kDraws = 20000;
  const Tensor logits = logits_for_chances();
  std::vector<double> counts(weights.size());
  for (int position = 0; position < kDraws; ++position) ++counts.at(choose_id(logits, options, position));
  double total = 0;
  for (const double weight : weights) total += weight;
  for (size_t id = 0; id < weights.size(); ++id) {
    const double chance = weights[id] / total;
    EXPECT_NEAR(counts[id] / kDraws, chance, 4 * std::sqrt(chance * (1 - chance) / kDraws)) << "id " << id;
  }
}

TEST(Sampling, DrawsByTheSoftmaxAtTheTemperature) {
  expect_frequencies({.temperature = 1}, kChances);
  expect_frequencies({.temperature = 0.5}, {0.01, 0.16, 0, 0.0025, 0.09, 0.0225});
  expect_frequencies({.temperature = 1e-300}, {0, 1, 0, 0, 0, 0});
}

TEST(Sampling, KeepsTheTopKAndThenTheirNucleus) {
  expect_frequencies({.temperature = 1, .top_k = 3}, {0, 0.4, 0, 0, 0.3, 0.15});
  expect_frequencies({.temperature = 1, .top_k = 100}, kChances);
  expect_frequencies({.temperature = 1, .top_p = 0.75}, {0, 0.4, 0, 0, 0.3, 0.15});
  expect_frequencies({.temperature = 1, .top_p = 0.9}, {0.1, 0.4, 0, 0, 0.3, 0.15});
  expect_frequencies({.temperature = 1, .top_p = 1e-9}, {0, 1, 0, 0, 0, 0});
  expect_frequencies({.temperature = 1, .top_k = 3, .top_p = 0.75}, {0, 0.4, 0, 0, 0.3, 0});
}

TEST(Sampling, GreedyTakesTheFirstOfTheLikeliestInAnyDtype) {
  for (const DType dtype : {DType::kFloat32, DType::kBFloat16, DType::kFloat16, DType::kFloat64})
    EXPECT_EQ(choose_id(logits_for_chances(dtype), {}, 0), 1);
  EXPECT_EQ(choose_id(Tensor::of<float>({1, 2, 2}, {3}), {}, 0), 1);
  EXPECT_EQ(choose_id(Tensor::of<float>({1, INFINITY}, {2}), {.temperature = 1}, 0), 1);
}

TEST(Sampling, RefusesLogitsThatAllowNoChoice) {
  EXPECT_THAT(
      [] {
        choose_id(Tensor::of<float>({1, NAN}, {2}), {}, 0);
      },
      refuses_with("id 1 a logit that is NaN"));
  EXPECT_THAT([] { choose_id(Tensor::of<float>({-INFINITY}, {1}), {}, 0); }, refuses_with("-inf"));
}

}  // namespace
}  // namespace taper

#include "kernels/random/samplers.h"

#include <cmath>
#include <numbers>

#include "kernels/random/random.h"
#include "kernels/ranges.h"

namespace taper::kernels {
namespace {

// The random numbers of one element.
class ElementSampler {
 public:
  explicit ElementSampler(uint64_t key) : stream_(key) {}

  // Marsaglia and Tsang's method. A shape below 1 is raised by 1, and the sample scaled back.
  double gamma(double shape) {
    const double boost = shape < 1 ? std::pow(unit(), 1 / shape) : 1;
    const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
    while (true) {
      const double radius = std::sqrt(-2 * std::log(unit()));
      const double normal = radius * std::cos(2 * std::numbers::pi * unit());
      const double cube = std::pow(1 + normal / std::sqrt(9 * d), 3);
      if (cube > 0 && std::log(unit()) < normal * normal / 2 + d * (1 - cube + std::log(cube)))
        return boost * d * cube;
    }
  }

  // Counts uniform numbers below `chance`. Their median has a beta distribution, and settles half of them.
  double binomial(double trials, double chance) {
    double hits = 0;
    while (trials > kFewTrials) {
      const double rank = std::floor(trials / 2) + 1;
      const double below = gamma(rank);
      const double median = below / (below + gamma(trials + 1 - rank));
      const bool is_hit = median < chance;
      hits += is_hit ? rank : 0;
      trials = is_hit ? trials - rank : rank - 1;
      chance = is_hit ? (chance - median) / (1 - median) : chance / median;
    }
    for (int trial = 0; trial < static_cast<int>(trials); ++trial) hits += unit() <= chance ? 1 : 0;
    return hits;
  }

  // Counts arrivals before the time `rate`. The time of a later one has a gamma distribution.
  double poisson(double rate) {
    double arrivals = 0;
    while (rate > kFewTrials) {
      const double rank = std::floor(rate * 0.875);
      const double time = gamma(rank);
      if (time >= rate) return arrivals + binomial(rank - 1, rate / time);
      arrivals += rank;
      rate -= time;
    }
    const double limit = std::exp(-rate);
    double product = unit();
    for (; product > limit; product *= unit()) ++arrivals;
    return arrivals;
  }

 private:
  static constexpr double kFewTrials = 16;

  // In (0, 1].
  double unit() { return 1 - stream_.real_at(used_++); }

  RandomStream stream_;
  uint64_t used_ = 0;
};

}  // namespace

Status sample(Context& context, Sampler sampler, const double* parameters, const double* chances, double* out,
              int64_t count) {
  constexpr int64_t kWorkPerSample = 256;
  constexpr double kLargest = 1e300;  // keeps sums finite
  const RandomStream stream = RandomStream::draw(context.random);
  FirstFailure failure;
  for_ranges(context, count, count * kWorkPerSample, [&](int64_t first, int64_t last, int /*worker*/) {
    for (int64_t at = first; at < last; ++at) {
      const double parameter = parameters[at];
      if (!(parameter >= 0 && parameter <= kLargest))
        return failure.note(at, {"a distribution cannot have the parameter {}", parameter});
      ElementSampler element(stream.at(at));
      if (sampler == Sampler::kBinomial) {
        if (std::isnan(chances[at])) return failure.note(at, {"a probability is NaN"});
        out[at] = element.binomial(std::floor(parameter), chances[at]);
      } else {
        out[at] = sampler == Sampler::kGamma ? element.gamma(parameter) : element.poisson(parameter);
      }
    }
  });
  return failure.status();
}

}  // namespace taper::kernels

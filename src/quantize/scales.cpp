#include "quantize/scales.h"

#include <algorithm>
#include <cfloat>
#include <vector>

#include "core/half.h"

namespace taper::quant {
namespace {

// The row's sets, over its largest magnitude. A set's members lie `count` apart, and zeros complete a run.
struct Sets {
  Sets(const Row& row, int64_t run, float largest)
      : count(std::ssize(row.weights) / run * ((run + 7) / 8 * 2)),
        values(kSetSize * count),
        emphasis(kSetSize * count) {
    for (int64_t start = 0, first = 0; start < std::ssize(row.weights);
         start += run, first += (run + 7) / 8 * 2) {
      for (int64_t k = 0; k < run; ++k) {
        const int64_t place = member_of(k) * count + first + k / 8 * 2 + set_of(k);
        values[place] = row.weights[start + k] / largest;
        emphasis[place] = row.emphasis[start + k];
      }
    }
  }

  float widest() const {
    float most = 0;
    for (int64_t at = 0; at < count; ++at) {
      float above = 0;
      float below = 0;
      for (int member = 0; member < kSetSize; ++member) {
        above += positive_part(values[member * count + at]);
        below += positive_part(-values[member * count + at]);
      }
      most = std::max({most, above, below});
    }
    return most;
  }

  float error(float gain, float limit) const {
    float sum = 0;
    const int64_t stride = count;
    const float* const from = values.data();
    const float* const counts_for = emphasis.data();
#pragma omp simd reduction(+ : sum)
    for (int64_t at = 0; at < stride; ++at) {
      const float a = from[at] * gain;
      const float b = from[stride + at] * gain;
      const float c = from[2 * stride + at] * gain;
      const float d = from[3 * stride + at] * gain;
      const float above = positive_part(a) + positive_part(b) + positive_part(c) + positive_part(d);
      const float below = above - (a + b + c + d);
      const float up = limit / limited(above, limit, FLT_MAX);
      const float down = limit / limited(below, limit, FLT_MAX);
      const auto cost = [&](float x, int member) {
        const float miss = whole(limited(positive_part(x) * up - positive_part(-x) * down, -127, 127)) - x;
        return counts_for[member * stride + at] * miss * miss;
      };
      sum += cost(a, 0) + cost(b, 1) + cost(c, 2) + cost(d, 3);
    }
    return sum / (gain * gain);
  }

  int64_t count;
  std::vector<float> values;
  std::vector<float> emphasis;
};

struct GroupFit {
  float error;
  float better_scale;  // the best one for the same codes
};

GroupFit fit_group(const float* weights, const float* emphasis, float scale, float least_code) {
  const float gain = 1 / scale;
  float error = 0;
  float along = 0;
  float norm = FLT_MIN;
#pragma omp simd reduction(+ : error, along, norm)
  for (int64_t at = 0; at < kGroup; ++at) {
    const float x = weights[at] * gain;
    const float code = group_code(x, least_code);
    error += emphasis[at] * (code - x) * (code - x);
    along += emphasis[at] * code * x;
    norm += emphasis[at] * code * code;
  }
  return {error, scale * (along / norm)};
}

}  // namespace

float group_scale(const Row& row, int64_t start, float least_code) {
  const float* weights = &row.weights[start];
  const float* emphasis = &row.emphasis[start];
  const float extreme =
      *std::ranges::max_element(weights, weights + kGroup, {}, [](float x) { return std::abs(x); });
  if (std::abs(extreme) < -2 * least_code * FLT_MIN) return 0;
  float best = 0;
  float least = INFINITY;
  float refined = 0;
  const auto offer = [&](float wanted) {
    const float scale = from_bfloat16(to_bfloat16(wanted));
    const GroupFit fit = fit_group(weights, emphasis, scale, least_code);
    const float error = fit.error * (scale / extreme) * (scale / extreme);
    if (!(error < least)) return;
    least = error;
    best = scale;
    refined = fit.better_scale;
  };
  // The extreme weight gets about the least code. At 8 bits, neighbouring scales are a whole code apart.
  if (least_code == -8) {
    for (const float code : {8.0F, 7.0F, 7.35F, 7.7F, 8.3F, 8.6F, 8.9F, 9.3F, -7.0F}) offer(-extreme / code);
  } else {
    for (int inward = 0; inward < 9; ++inward) offer(extreme / (least_code + static_cast<float>(inward)));
  }
  offer(refined);
  return best;
}

float int8_scale(const Row& row, int64_t run) {
  constexpr int kCandidates = 14;
  float largest = 128 * FLT_MIN;
  for (const float weight : row.weights) largest = std::max(largest, std::abs(weight));
  const float limit = run > 0 ? kSetLimit : kNoSetLimit;
  const float step = run > 0 ? 0.025F : 0.004F;
  if (run == 0) run = std::ssize(row.weights);
  const Sets sets(row, run, largest);

  // The search starts where nothing is clipped.
  const float widest = std::max(limit / 127, sets.widest());
  float gain = 0;
  float least = INFINITY;
  for (int candidate = 0; candidate < kCandidates; ++candidate) {
    // Two coarser ones come last: a short row may happen to fit them.
    const int steps = candidate < kCandidates - 2 ? candidate : kCandidates - 3 - candidate;
    const float tried = limit / widest * (1 + step * static_cast<float>(steps));
    if (const float error = sets.error(tried, limit); error < least) {
      least = error;
      gain = tried;
    }
  }
  return largest / gain;
}

}  // namespace taper::quant

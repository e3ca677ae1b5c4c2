#include "quantize/scales.h"

#include <algorithm>
#include <cfloat>
#include <vector>

#include "core/half.h"

namespace taper::quant {
namespace {

// The row's pairs, over its largest magnitude. A zero completes a run of odd length.
struct Pairs {
  Pairs(const Row& row, int64_t run, float largest) {
    const int64_t count = std::ssize(row.weights) / run * ((run + 1) / 2);
    for (std::vector<float>* part : {&a, &b, &a_emphasis, &b_emphasis}) part->resize(count);
    for (int64_t start = 0, pair = 0; start < std::ssize(row.weights); start += run) {
      for (int64_t at = start; at < start + run; at += 2, ++pair) {
        a[pair] = row.weights[at] / largest;
        a_emphasis[pair] = row.emphasis[at];
        if (at + 1 == start + run) continue;
        b[pair] = row.weights[at + 1] / largest;
        b_emphasis[pair] = row.emphasis[at + 1];
      }
    }
  }

  float error(float gain, float limit) const {
    float sum = 0;
    const size_t count = a.size();
#pragma omp simd reduction(+ : sum)
    for (size_t at = 0; at < count; ++at) {
      const float code = first_of_pair(a[at] * gain, b[at] * gain, limit);
      const float first = code - a[at] * gain;
      const float second = second_of_pair(b[at] * gain, code, limit) - b[at] * gain;
      sum += a_emphasis[at] * first * first + b_emphasis[at] * second * second;
    }
    return sum / (gain * gain);
  }

  std::vector<float> a, b, a_emphasis, b_emphasis;
};

struct GroupFit {
  float error;
  float better_scale;  // the best one for the same codes
};

GroupFit fit_group(const float* weights, const float* emphasis, float scale) {
  const float gain = 1 / scale;
  float error = 0;
  float along = 0;
  float norm = FLT_MIN;
#pragma omp simd reduction(+ : error, along, norm)
  for (int64_t at = 0; at < kGroup; ++at) {
    const float x = weights[at] * gain;
    const float code = int4_code(x);
    error += emphasis[at] * (code - x) * (code - x);
    along += emphasis[at] * code * x;
    norm += emphasis[at] * code * code;
  }
  return {error, scale * (along / norm)};
}

}  // namespace

float int4_scale(const Row& row, int64_t start) {
  const float* weights = &row.weights[start];
  const float* emphasis = &row.emphasis[start];
  const float extreme =
      *std::ranges::max_element(weights, weights + kGroup, {}, [](float x) { return std::abs(x); });
  if (std::abs(extreme) < 16 * FLT_MIN) return 0;
  float best = 0;
  float least = INFINITY;
  float refined = 0;
  const auto offer = [&](float wanted) {
    const float scale = from_bfloat16(to_bfloat16(wanted));
    const GroupFit fit = fit_group(weights, emphasis, scale);
    const float error = fit.error * (scale / extreme) * (scale / extreme);
    if (!(error < least)) return;
    least = error;
    best = scale;
    refined = fit.better_scale;
  };
  for (const float code : {8.0F, 7.0F, 7.35F, 7.7F, 8.3F, 8.6F, 8.9F, 9.3F, -7.0F}) offer(-extreme / code);
  offer(refined);
  return best;
}

float int8_scale(const Row& row, int64_t run) {
  constexpr int kCandidates = 14;
  float largest = 128 * FLT_MIN;
  for (const float weight : row.weights) largest = std::max(largest, std::abs(weight));
  const float limit = run > 0 ? kPairLimit : 254;
  const float step = run > 0 ? 0.025F : 0.004F;
  if (run == 0) run = std::ssize(row.weights);
  const Pairs pairs(row, run, largest);

  // The search starts where nothing is clipped.
  float widest = limit / 127;
  for (size_t at = 0; at < pairs.a.size(); ++at)
    widest = std::max(widest, std::abs(pairs.a[at] + pairs.b[at]));
  float gain = 0;
  float least = INFINITY;
  for (int candidate = 0; candidate < kCandidates; ++candidate) {
    // Two coarser ones come last: a short row may happen to fit them.
    const int steps = candidate < kCandidates - 2 ? candidate : kCandidates - 3 - candidate;
    const float tried = limit / widest * (1 + step * static_cast<float>(steps));
    if (const float error = pairs.error(tried, limit); error < least) {
      least = error;
      gain = tried;
    }
  }
  return largest / gain;
}

}  // namespace taper::quant

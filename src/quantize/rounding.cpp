#include "quantize/rounding.h"

#include <algorithm>
#include <cfloat>
#include <vector>

#include "core/half.h"

namespace taper::quant {
namespace {

// By value, unlike std::clamp, so that loops vectorise.
inline float limited(float x, float low, float high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

// Next to this constant floats are whole numbers, so the addition rounds.
inline float whole(float x) { return (x + 0x1.8p23F) - 0x1.8p23F; }

struct Pair {
  float first;
  float second;
};

// The two share what their sum is over `limit`.
inline Pair pair_codes(float a, float b, float limit) {
  const float excess = (a + b - limited(a + b, -limit, limit)) / 2;
  const float first = whole(limited(a - excess, -127, 127));
  return {first, whole(limited(limited(b, -limit - first, limit - first), -127, 127))};
}

// The row's pairs, over its largest magnitude. A zero completes a run of odd length.
struct Pairs {
  Pairs(const RowToRound& row, int64_t run, float largest) {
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
      const Pair codes = pair_codes(a[at] * gain, b[at] * gain, limit);
      const float first = codes.first - a[at] * gain;
      const float second = codes.second - b[at] * gain;
      sum += a_emphasis[at] * first * first + b_emphasis[at] * second * second;
    }
    return sum / (gain * gain);
  }

  std::vector<float> a, b, a_emphasis, b_emphasis;
};

inline float int4_code(float x) { return whole(limited(x, -8, 7)); }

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

float group_scale(const float* weights, const float* emphasis) {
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

}  // namespace

float round_to_int8(const RowToRound& row, int64_t run, int8_t* codes) {
  constexpr int kCandidates = 14;
  float largest = 128 * FLT_MIN;
  for (const float weight : row.weights) largest = std::max(largest, std::abs(weight));
  const float limit = run > 0 ? 128 : 254;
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
  const float scale = largest / gain;
  for (int64_t start = 0, pair = 0; start < std::ssize(row.weights); start += run) {
    for (int64_t at = start; at < start + run; at += 2, ++pair) {
      const Pair both = pair_codes(pairs.a[pair] * gain, pairs.b[pair] * gain, limit);
      codes[at] = static_cast<int8_t>(both.first);
      if (at + 1 < start + run) codes[at + 1] = static_cast<int8_t>(both.second);
    }
  }
  for (size_t at = 0; at < row.restored.size(); ++at)
    row.restored[at] = static_cast<float>(codes[at]) * scale;
  return scale;
}

void round_to_int4(const RowToRound& row, uint8_t* codes, uint16_t* scales) {
  constexpr int64_t kHalf = kGroup / 2;
  for (int64_t start = 0; start < std::ssize(row.weights); start += kGroup) {
    const float* weights = &row.weights[start];
    const float scale = group_scale(weights, &row.emphasis[start]);
    const float gain = scale == 0 ? 0 : 1 / scale;
    *scales++ = to_bfloat16(scale);
    for (int64_t at = 0; at < kHalf; ++at) {
      const float low = int4_code(weights[at] * gain);
      const float high = int4_code(weights[at + kHalf] * gain);
      *codes++ = static_cast<uint8_t>(low + 8 + 16 * (high + 8));
      row.restored[start + at] = low * scale;
      row.restored[start + at + kHalf] = high * scale;
    }
  }
}

}  // namespace taper::quant

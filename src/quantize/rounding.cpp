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

constexpr int kSetSize = 4;

// Rounds a set of weights, whose positive codes may add up to `limit`, and likewise the negative ones. They
// share what they are over it.
[[gnu::always_inline]] inline void round_set(float (&set)[kSetSize], float limit) {
  float above = 0;
  float below = 0;
#pragma GCC unroll 4
  for (const float x : set) {
    above += limited(x, 0, FLT_MAX);
    below -= limited(x, -FLT_MAX, 0);
  }
  above = limit / limited(above, limit, FLT_MAX);
  below = limit / limited(below, limit, FLT_MAX);
  float high = limit;
  float low = -limit;
#pragma GCC unroll 4
  for (float& x : set) {
    x = whole(limited(limited(limited(x, 0, FLT_MAX) * above + limited(x, -FLT_MAX, 0) * below, low, high),
                      -127, 127));
    high -= limited(x, 0, FLT_MAX);
    low -= limited(x, -FLT_MAX, 0);
  }
}

// The row's sets, over its largest magnitude. Zeros complete a run.
struct Sets {
  Sets(const RowToRound& row, int64_t length, float largest)
      : run(length),
        each_run((run + 7) / 8 * 2),
        count(std::ssize(row.weights) / run * each_run),
        values(kSetSize * count),
        emphasis(kSetSize * count) {
    for_each_place(std::ssize(row.weights), [&](int64_t at, int64_t place) {
      values[place] = row.weights[at] / largest;
      emphasis[place] = row.emphasis[at];
    });
  }

  // Of each eight, 0, 1, 4 and 5 are one set, and the rest another. A set's members lie `count` apart.
  template <class Visit>
  void for_each_place(int64_t size, const Visit& visit) const {
    for (int64_t start = 0, first = 0; start < size; start += run, first += each_run) {
      for (int64_t k = 0; k < run; ++k)
        visit(start + k, (k % 2 + k % 8 / 4 * 2) * count + first + k / 8 * 2 + k % 4 / 2);
    }
  }

  float widest() const {
    float most = 0;
    for (int64_t at = 0; at < count; ++at) {
      float sum = 0;
      float magnitudes = 0;
      for (int member = 0; member < kSetSize; ++member) {
        sum += values[member * count + at];
        magnitudes += std::abs(values[member * count + at]);
      }
      most = std::max(most, (magnitudes + std::abs(sum)) / 2);
    }
    return most;
  }

  // Gives the error, and leaves the codes in `codes`.
  float round(float gain, float limit, float* codes) const {
    float sum = 0;
    const float* const from = values.data();
    const float* const counts_for = emphasis.data();
    const int64_t stride = count;
#pragma omp simd reduction(+ : sum)
    for (int64_t at = 0; at < stride; ++at) {
      float set[kSetSize] = {from[at] * gain, from[stride + at] * gain, from[2 * stride + at] * gain,
                             from[3 * stride + at] * gain};
      round_set(set, limit);
#pragma GCC unroll 4
      for (int member = 0; member < kSetSize; ++member) {
        const float error = set[member] - from[member * stride + at] * gain;
        sum += counts_for[member * stride + at] * error * error;
        codes[member * stride + at] = set[member];
      }
    }
    return sum / (gain * gain);
  }

  int64_t run;
  int64_t each_run;
  int64_t count;
  std::vector<float> values;
  std::vector<float> emphasis;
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
  const float limit = run > 0 ? 128 : 127 * kSetSize;
  const float step = run > 0 ? 0.025F : 0.004F;
  if (run == 0) run = std::ssize(row.weights);
  const Sets sets(row, run, largest);
  std::vector<float> rounded(sets.values.size());

  // The search starts where nothing is clipped.
  const float widest = std::max(limit / 127, sets.widest());
  float gain = 0;
  float least = INFINITY;
  for (int candidate = 0; candidate < kCandidates; ++candidate) {
    // Two coarser ones come last: a short row may happen to fit them.
    const int steps = candidate < kCandidates - 2 ? candidate : kCandidates - 3 - candidate;
    const float tried = limit / widest * (1 + step * static_cast<float>(steps));
    if (const float error = sets.round(tried, limit, rounded.data()); error < least) {
      least = error;
      gain = tried;
    }
  }
  const float scale = largest / gain;
  sets.round(gain, limit, rounded.data());
  sets.for_each_place(std::ssize(row.weights),
                      [&](int64_t at, int64_t place) { codes[at] = static_cast<int8_t>(rounded[place]); });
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

// The online softmax of attention, which takes a query's scores one block of keys at a time.
#pragma once

#include <cstdint>

#include "kernels/simd_level.h"

namespace taper::kernels {

inline constexpr int64_t kMaxScoreQueries = 32;

// `scores` and `sums` have aligned rows of whole cache lines.
struct ScoreBlock {
  int64_t queries;
  int64_t keys;
  float* scores;
  int64_t scores_stride;
  float scale;

  int64_t causal_keys;  // query q sees no more than causal_keys + q of these keys
  const uint8_t* keep;  // a bool mask with contiguous rows, or null
  const float* bias;    // an additive one, or null
  int64_t mask_stride;

  // For each query, over the keys so far: the greatest score, the total of exp(score - greatest), and the
  // values summed with those weights.
  float* maxima;
  float* totals;
  float* sums;
  int64_t sums_stride;
};

struct ScoreRoutines {
  // Turns the scores into weights, and updates the maxima and totals. It rescales the sums to match.
  void (*weigh)(const ScoreBlock& block);

  // Divides the sums by the totals, and writes `width` of each to a row of `out`.
  void (*finish)(const ScoreBlock& block, int64_t width, float* out, int64_t out_stride);

  // `data` is whole cache lines.
  bool (*all_finite)(const float* data, int64_t count);
};
TAPER_SIMD_ROUTINE(const ScoreRoutines, score_routines);

// For one query, after `weigh` has seen all its keys at once. Divides the weights by their total, and turns
// the gradients of those into the gradients of the scores before their scale.
using ScoreSlopesFunction = void(float* weights, float* slopes, int64_t keys, float total, float scale);
TAPER_SIMD_ROUTINE(ScoreSlopesFunction, score_slopes);

}  // namespace taper::kernels

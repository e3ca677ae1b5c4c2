#include "kernels/products/scores.h"

#include "kernels/simd/bytes.h"
#include "kernels/simd/math.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

// exp(x) for x <= 0. It gives no subnormals, which would slow the product that follows.
HWY_INLINE Floats decay(Floats x) {
  return hn::IfThenZeroElse(hn::Lt(x, splat(-87.0F)), math::quick_exp2(x, math::kLog2E));
}

// A false adds minus infinity, as in PyTorch, so that it hides no NaN.
HWY_INLINE Floats load_penalties(const uint8_t* keep) {
  const auto flags = hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<uint8_t, WholeTag>(), keep));
  return hn::IfThenElseZero(hn::RebindMask(kFloats, hn::Eq(flags, hn::Zero(kInts))), splat(-math::kInfinity));
}

// Scales and masks a query's scores, and returns the greatest so far.
HWY_INLINE float mask_scores(const ScoreBlock& block, int64_t query) {
  float* scores = block.scores + query * block.scores_stride;
  const uint8_t* keep = block.keep != nullptr ? block.keep + query * block.mask_stride : nullptr;
  const float* bias = block.bias != nullptr ? block.bias + query * block.mask_stride : nullptr;
  const int64_t keys = block.keys;
  const int64_t visible = HWY_MIN(keys, block.causal_keys + query);
  const Floats scale = splat(block.scale);
  Floats greatest = splat(block.maxima[query]);
  int64_t key = 0;
  for (; key + kLanes <= visible; key += kLanes) {
    Floats score = hn::Mul(load(scores + key), scale);
    if (keep != nullptr) score = hn::Add(score, load_penalties(keep + key));
    if (bias != nullptr) score = hn::Add(score, load(bias + key));
    store(score, scores + key);
    greatest = hn::Max(score, greatest);
  }
  for (; key < keys; key += kLanes) {
    const int64_t live = HWY_MAX(visible - key, 0);
    Floats score = hn::Mul(load(scores + key), scale);
    if (bias != nullptr) score = hn::Add(score, load_first(bias + key, live, splat(0)));
    if (keep != nullptr) {
      const auto hidden = hn::Eq(load_first_bytes(keep + key, live), splat(0));
      score = hn::Add(score, hn::IfThenElseZero(hidden, splat(-math::kInfinity)));
    }
    score = hn::IfThenElse(hn::FirstN(kFloats, live), score, splat(-math::kInfinity));
    store(score, scores + key);
    greatest = hn::Max(score, greatest);
  }
  return hn::GetLane(hn::MaxOfLanes(kFloats, greatest));
}

void weigh_scores(const ScoreBlock& block) {
  // A pass for each step, since the rows of one pass hide each other's latency.
  float greatest[kMaxScoreQueries];
  for (int64_t query = 0; query < block.queries; ++query) greatest[query] = mask_scores(block, query);
  const int64_t keys = block.keys;
  for (int64_t query = 0; query < block.queries; ++query) {
    float* scores = block.scores + query * block.scores_stride;
    const Floats reference = splat(greatest[query] == -math::kInfinity ? 0 : greatest[query]);
    Floats total = hn::Zero(kFloats);
    for (int64_t key = 0; key < keys; key += kLanes) {
      const Floats weight = decay(hn::Sub(load(scores + key), reference));
      store(weight, scores + key);
      total = hn::Add(total, weight);
    }
    if (block.totals[query] != 0 && block.maxima[query] != greatest[query]) {
      const Floats shrink = decay(hn::Sub(splat(block.maxima[query]), reference));
      float* sums = block.sums + query * block.sums_stride;
      for (int64_t c = 0; c < block.sums_stride; c += kLanes) {
        store(hn::Mul(load(sums + c), shrink), sums + c);
      }
      block.totals[query] *= hn::GetLane(shrink);
    }
    block.totals[query] += sum_of_lanes(total);
    block.maxima[query] = greatest[query];
  }
}

void finish_scores(const ScoreBlock& block, int64_t width, float* out, int64_t out_stride) {
  const int64_t in_vectors = vector_channels(width);
  for (int64_t query = 0; query < block.queries; ++query) {
    const float factor = block.totals[query] == 0 ? 1 : 1 / block.totals[query];
    const float* sums = block.sums + query * block.sums_stride;
    float* row = out + query * out_stride;
    for (int64_t c = 0; c < in_vectors; c += kLanes) {
      LiveLanes<WholeTag>(width - c).store(hn::Mul(load(sums + c), splat(factor)), row + c);
    }
    for (int64_t c = in_vectors; c < width; ++c) row[c] = sums[c] * factor;
  }
}

bool all_finite_lines(const float* data, int64_t count) {
  Floats bits = hn::Zero(kFloats);
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats x = load(data + i);
    bits = hn::Or(bits, hn::Sub(x, x));
  }
  return hn::AllTrue(kFloats, hn::Eq(bits, hn::Zero(kFloats)));
}

}  // namespace

void score_slopes(float* weights, float* slopes, int64_t keys, float total, float scale) {
  const Floats share = splat(total == 0 ? 1 : 1 / total);
  Floats sum = hn::Zero(kFloats);
  for (int64_t key = 0; key < keys; key += kLanes) {
    const Floats weight = hn::Mul(load(weights + key), share);
    store(weight, weights + key);
    sum = hn::MulAdd(weight, load(slopes + key), sum);
  }
  const Floats expected = splat(sum_of_lanes(sum));
  for (int64_t key = 0; key < keys; key += kLanes)
    store(hn::Mul(hn::Mul(load(weights + key), splat(scale)), hn::Sub(load(slopes + key), expected)),
          slopes + key);
}

constinit const ScoreRoutines score_routines = {weigh_scores, finish_scores, all_finite_lines};

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

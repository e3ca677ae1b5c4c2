#define TAPER_ANY_LANES
#include "kernels/reductions/folds.h"

#include <algorithm>
#include <array>

#include "kernels/reductions/combine.h"
#include "kernels/simd/floats.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

template <Combine How>
HWY_INLINE Floats fold(Floats a, Floats b) {
  if constexpr (How == Combine::kSum) return hn::Add(a, b);
  if constexpr (How == Combine::kProduct) return hn::Mul(a, b);
  return How == Combine::kMax ? maximum(a, b) : minimum(a, b);
}

template <Combine How>
HWY_INLINE float fold_lanes(Floats x) {
  if constexpr (How == Combine::kSum) return sum_of_lanes(x);
  if constexpr (How == Combine::kProduct) {
    std::array<float, kLanes> lanes;
    store(x, lanes.data());
    float product = 1;
    for (const float lane : lanes) product *= lane;
    return product;
  }
  if (!hn::AllFalse(kFloats, hn::IsNaN(x))) return std::numeric_limits<float>::quiet_NaN();
  return hn::GetLane(How == Combine::kMax ? hn::MaxOfLanes(kFloats, x) : hn::MinOfLanes(kFloats, x));
}

// Four independent chains hide the latency of the arithmetic.
template <Combine How>
struct FourFolds {
  HWY_INLINE explicit FourFolds(Floats start) : a(start), b(start), c(start), d(start) {}

  HWY_INLINE void take(const float* x) {
    a = fold<How>(a, load(x));
    b = fold<How>(b, load(x + kLanes));
    c = fold<How>(c, load(x + 2 * kLanes));
    d = fold<How>(d, load(x + 3 * kLanes));
  }

  Floats a, b, c, d;
};

template <Combine How>
HWY_INLINE void fold_columns(float* results, const float* x, int64_t count, int64_t terms, int64_t stride) {
  const Floats identity = splat(identity_of<How, float>());
  int64_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    FourFolds<How> folds(identity);
    for (int64_t j = 0; j < terms; ++j) folds.take(x + j * stride + i);
    folds.take(results + i);
    store(folds.a, results + i);
    store(folds.b, results + i + kLanes);
    store(folds.c, results + i + 2 * kLanes);
    store(folds.d, results + i + 3 * kLanes);
  }
  for (; i < count; i += kLanes) {
    const int64_t lanes = std::min(kLanes, count - i);
    Floats total = identity;
    for (int64_t j = 0; j < terms; ++j)
      total = fold<How>(total, load_first(x + j * stride + i, lanes, identity));
    store(fold<How>(total, load(results + i)), results + i);
  }
}

template <Combine How>
HWY_INLINE void fold_runs(float* results, const float* x, int64_t count, int64_t stride, int64_t terms) {
  const Floats identity = splat(identity_of<How, float>());
  for (int64_t i = 0; i < count; ++i) {
    const float* run = x + i * stride;
    Floats total = identity;
    int64_t j = 0;
    while ((!kIsMicrocontroller || How == Combine::kSum) && j + 4 * kLanes <= terms) {
      // Short stretches keep a sum's rounding errors from piling up.
      const int64_t end = std::min(terms, j + 32 * kLanes);
      FourFolds<How> folds(identity);
      for (; j + 4 * kLanes <= end; j += 4 * kLanes) folds.take(run + j);
      total = fold<How>(total, fold<How>(fold<How>(folds.a, folds.b), fold<How>(folds.c, folds.d)));
    }
    for (; j + kLanes <= terms; j += kLanes) total = fold<How>(total, load(run + j));
    if (kLanes > 1 && j < terms) total = fold<How>(total, load_first(run + j, terms - j, identity));
    results[i] = combined<How>(results[i], fold_lanes<How>(total));
  }
}

}  // namespace

void sum_columns(void* results, const void* x, int64_t count, int64_t, int64_t terms, int64_t stride) {
  fold_columns<Combine::kSum>(static_cast<float*>(results), static_cast<const float*>(x), count, terms,
                              stride);
}

void sum_runs(void* results, const void* x, int64_t count, int64_t stride, int64_t terms, int64_t) {
  fold_runs<Combine::kSum>(static_cast<float*>(results), static_cast<const float*>(x), count, stride, terms);
}

void product_columns(void* results, const void* x, int64_t count, int64_t, int64_t terms, int64_t stride) {
  fold_columns<Combine::kProduct>(static_cast<float*>(results), static_cast<const float*>(x), count, terms,
                                  stride);
}

void product_runs(void* results, const void* x, int64_t count, int64_t stride, int64_t terms, int64_t) {
  fold_runs<Combine::kProduct>(static_cast<float*>(results), static_cast<const float*>(x), count, stride,
                               terms);
}

void max_columns(void* results, const void* x, int64_t count, int64_t, int64_t terms, int64_t stride) {
  fold_columns<Combine::kMax>(static_cast<float*>(results), static_cast<const float*>(x), count, terms,
                              stride);
}

void max_runs(void* results, const void* x, int64_t count, int64_t stride, int64_t terms, int64_t) {
  fold_runs<Combine::kMax>(static_cast<float*>(results), static_cast<const float*>(x), count, stride, terms);
}

void min_columns(void* results, const void* x, int64_t count, int64_t, int64_t terms, int64_t stride) {
  fold_columns<Combine::kMin>(static_cast<float*>(results), static_cast<const float*>(x), count, terms,
                              stride);
}

void min_runs(void* results, const void* x, int64_t count, int64_t stride, int64_t terms, int64_t) {
  fold_runs<Combine::kMin>(static_cast<float*>(results), static_cast<const float*>(x), count, stride, terms);
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

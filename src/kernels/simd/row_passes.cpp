#define TAPER_ANY_LANES
#include "kernels/reductions/row_passes.h"

#include <algorithm>

#include "kernels/simd/math.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

// Sums move from float to double this often, which keeps wide rows accurate.
constexpr int64_t kStretch = 64 * kLanes;

}  // namespace

void sum_exponentials(const RowBatch& batch, float* terms, ExponentialSum* sums) {
  const int64_t width = batch.width;
  for (ptrdiff_t row = 0; row < batch.rows; ++row) {
    const float* x = batch.x + row * batch.stride;
    const Floats centre = splat(batch.centre[row]);
    ExponentialSum total = 0;
    for (int64_t i = 0; i < width;) {
      Floats sum = splat(0);
      for (const int64_t end = std::min(i + kStretch, width); i < end; i += kLanes) {
        const bool whole = i + kLanes <= end;
        const Floats value =
            HWY_LIKELY(whole) ? load(x + i) : load_first(x + i, end - i, splat(-math::kInfinity));
        const Floats term = math::exp(hn::Sub(value, centre));
        sum = hn::Add(sum, term);
        if (terms == nullptr) continue;
        if (HWY_LIKELY(whole)) {
          store(term, terms + row * width + i);
        } else {
          store_first(term, terms + row * width + i, end - i);
        }
      }
      total += sum_of_lanes(sum);
    }
    sums[row] = total;
  }
}

void sum_deviations(const RowBatch& batch, double* sums, double* squares) {
  const int64_t width = batch.width;
  for (ptrdiff_t row = 0; row < batch.rows; ++row) {
    const float* x = batch.x + row * batch.stride;
    const Floats centre = splat(batch.centre[row]);
    sums[row] = squares[row] = 0;
    for (int64_t i = 0; i < width;) {
      const int64_t end = std::min(i + kStretch, width);
      Floats sum = splat(0);
      Floats square = splat(0);
      for (; i + 2 * kLanes <= end; i += 2 * kLanes) {
        const Floats a = hn::Sub(load(x + i), centre);
        const Floats b = hn::Sub(load(x + i + kLanes), centre);
        sum = hn::Add(sum, hn::Add(a, b));
        square = hn::Add(square, hn::MulAdd(a, a, hn::Mul(b, b)));
      }
      for (; i < end; i += kLanes) {
        const Floats a = hn::Sub(load_first(x + i, std::min(kLanes, end - i), centre), centre);
        sum = hn::Add(sum, a);
        square = hn::MulAdd(a, a, square);
      }
      sums[row] += sum_of_lanes(sum);
      squares[row] += sum_of_lanes(square);
    }
  }
}

void rescale_rows(const RowBatch& batch) {
  const int64_t width = batch.width;
  const float* weight = batch.weight;
  const float* bias = batch.bias;
  for (ptrdiff_t row = 0; row < batch.rows; ++row) {
    const float* x = batch.x + row * batch.stride;
    float* out = batch.out + row * width;
    const Floats centre = splat(batch.centre[row]);
    const Floats offset = splat(batch.offset[row]);
    const Floats scale = splat(batch.scale[row]);
    int64_t i = 0;
    for (; i + kLanes <= width; i += kLanes) {
      Floats y = hn::Mul(hn::Sub(hn::Sub(load(x + i), centre), offset), scale);
      if (weight != nullptr) y = hn::Mul(y, load(weight + i));
      if (bias != nullptr) y = hn::Add(y, load(bias + i));
      store(y, out + i);
    }
    if (const int64_t left = width - i; left > 0) {
      Floats y = hn::Mul(hn::Sub(hn::Sub(load_first(x + i, left, splat(0)), centre), offset), scale);
      if (weight != nullptr) y = hn::Mul(y, load_first(weight + i, left, splat(0)));
      if (bias != nullptr) y = hn::Add(y, load_first(bias + i, left, splat(0)));
      store_first(y, out + i, left);
    }
  }
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

#include "kernels/reductions/rows.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/ranges.h"
#include "kernels/reductions/folds.h"
#include "kernels/reductions/row_passes.h"

namespace taper::kernels {
namespace {

using RowSums = std::array<double, RowBatch::kMaxRows>;

// Calls normalise(batch) on batches that stay in L1 from one pass to the next.
template <class Normalise>
void for_row_batches(Context& context, const View& x, const View& out, const Normalise& normalise) {
  constexpr int64_t kBatchElements = 2048;
  constexpr int64_t kWorkPerElement = 6;
  const int64_t width = x.size(1);
  if (width == 0) return;
  for_ranges(context, x.size(0), x.size(0) * width * kWorkPerElement, [&](int64_t first, int64_t last, int) {
    const int64_t step = std::clamp<int64_t>(kBatchElements / width, 1, RowBatch::kMaxRows);
    for (; first < last; first += step) {
      RowBatch batch;
      batch.x = x.as<float>() + first * x.stride(0);
      batch.stride = x.stride(0);
      batch.rows = std::min(step, last - first);
      batch.width = width;
      batch.out = out.as<float>() + first * width;
      batch.weight = batch.bias = nullptr;
      normalise(batch);
      rescale_rows[context.cpu](batch);
    }
  });
}

void fold_into_centres(RowBatch& batch, FoldFunction& fold, float identity) {
  batch.centre.fill(identity);
  fold(batch.centre.data(), batch.x, batch.rows, batch.stride, batch.width, 1);
}

// A row with NaN or +inf, or with nothing but -inf, sums to NaN, and so is all NaN as in PyTorch.
auto sum_exponentials_from_peak(const Cpu& cpu, RowBatch& batch, float* terms) {
  fold_into_centres(batch, max_runs[cpu], -std::numeric_limits<float>::infinity());
  std::array<ExponentialSum, RowBatch::kMaxRows> sums;
  sum_exponentials[cpu](batch, terms, sums.data());
  return sums;
}

}  // namespace

void softmax_rows(Context& context, const View& x, const View& out) {
  for_row_batches(context, x, out, [&](RowBatch& batch) {
    const auto sums = sum_exponentials_from_peak(context.cpu, batch, batch.out);
    batch.x = batch.out;
    batch.stride = batch.width;
    for (int64_t row = 0; row < batch.rows; ++row) {
      batch.centre[row] = batch.offset[row] = 0;
      batch.scale[row] = 1 / static_cast<float>(sums[row]);
    }
  });
}

void log_softmax_rows(Context& context, const View& x, const View& out) {
  for_row_batches(context, x, out, [&](RowBatch& batch) {
    const auto sums = sum_exponentials_from_peak(context.cpu, batch, nullptr);
    for (int64_t row = 0; row < batch.rows; ++row) {
      batch.offset[row] = std::log(static_cast<float>(sums[row]));
      batch.scale[row] = 1;
    }
  });
}

void layer_norm_rows(Context& context, const View& x, const float* weight, const float* bias, float epsilon,
                     const View& out) {
  for_row_batches(context, x, out, [&](RowBatch& batch) {
    // The centre is a rough mean. The deviations from it correct it, however far the row lies from 0.
    const auto width = static_cast<double>(batch.width);
    fold_into_centres(batch, sum_runs[context.cpu], 0);
    for (float& centre : batch.centre) centre /= static_cast<float>(width);
    RowSums sums;
    RowSums squares;
    sum_deviations[context.cpu](batch, sums.data(), squares.data());
    const double share = 1 / width;
    for (int64_t row = 0; row < batch.rows; ++row) {
      const double offset = sums[row] * share;
      const double variance = std::max(squares[row] * share - offset * offset, 0.0);
      batch.offset[row] = static_cast<float>(offset);
      batch.scale[row] = 1 / std::sqrt(static_cast<float>(variance) + epsilon);
    }
    batch.weight = weight;
    batch.bias = bias;
  });
}

}  // namespace taper::kernels

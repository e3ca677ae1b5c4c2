#include "kernels/products/tiles.h"

#include "kernels/simd/tile_loops.h"
#include "kernels/simd/transposed.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

struct FloatWeights {
  static constexpr int kShift = 0;
  static HWY_INLINE Floats read(const float* from) { return load(from); }
  static HWY_INLINE Floats add(Floats x, Floats weights, Floats sums) { return hn::MulAdd(x, weights, sums); }
};

}  // namespace

constinit const TileSet tile_set = tiles_for<FloatWeights>();

void transpose_panel(const float* from, int64_t from_stride, int64_t columns, int64_t depth, float* to,
                     int64_t to_stride) {
  for (int64_t c = 0; c < columns; c += kLanes) {
    for (int64_t k = 0; k < depth; k += 4) {
      // The rows are too many for the processor to fetch ahead. Four turns take a line of each of the next.
      const int64_t ahead = (c + kLanes + (k & 12) * kLanes / 16) * from_stride + k;
      uintptr_t line = reinterpret_cast<uintptr_t>(from) + ahead * sizeof(float);
      for (int at = 0; at < kLanes / 4; ++at, line += from_stride * sizeof(float)) prefetch_to_l2(line);
      Floats words[4];
      load_transposed([&](int lane) { return from + (c + lane) * from_stride + k; }, words);
      TAPER_UNROLL for (int at = 0; at < 4; ++at) store(words[at], to + (k + at) * to_stride + c);
    }
  }
}

void pad_rows(const float* from, int64_t from_stride, int64_t rows, int64_t columns, int64_t width,
              float* to) {
  for (int64_t r = 0; r < rows; ++r, to += width) {
    const float* row = from + r * from_stride;
    int64_t c = 0;
    for (; c + kLanes <= columns; c += kLanes) store(load(row + c), to + c);
    for (; c < width; c += kLanes) {
      store(c < columns ? load_first(row + c, columns - c, splat(0)) : splat(0), to + c);
    }
  }
}

void finish_rows(const Epilogue& epilogue, const float* sums, int64_t sums_stride, int64_t rows,
                 int64_t columns, float* to, int64_t to_stride) {
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < columns; c += kLanes) {
      const int64_t live = HWY_MIN(columns - c, kLanes);
      const Floats sum = load_first(sums + r * sums_stride + c, live, splat(0));
      store_first(finished(epilogue, sum, r, c, live), to + r * to_stride + c, live);
    }
  }
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

#include "kernels/products/tiles.h"

#include "kernels/simd/tile_loops.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

struct FloatWeights {
  static constexpr int kShift = 0;
  static HWY_INLINE Floats read(const float* from) { return load(from); }
  static HWY_INLINE Floats add(Floats x, Floats weights, Floats sums) { return hn::MulAdd(x, weights, sums); }
};

// Four floats from every fourth row.
template <class D>
HWY_INLINE hn::Vec<D> load_quads(D d, const float* from, int64_t stride) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    constexpr int64_t kHalfLanes = hn::MaxLanes(D()) / 2;
    return hn::Combine(d, load_quads(half, from + kHalfLanes * stride, stride),
                       load_quads(half, from, stride));
  }
}

}  // namespace

constinit const TileSet tile_set = tiles_for<FloatWeights>();

void transpose_panel(const float* from, int64_t from_stride, int64_t columns, int64_t depth, float* to,
                     int64_t to_stride) {
  const WholeTag d;
  for (int64_t c = 0; c < columns; c += kLanes) {
    for (int64_t k = 0; k < depth; k += 4) {
      Floats rows[4];
      TAPER_UNROLL for (int r = 0; r < 4; ++r) rows[r] =
          load_quads(d, from + (c + r) * from_stride + k, from_stride);
      const Floats low_even = hn::InterleaveLower(d, rows[0], rows[2]);
      const Floats low_odd = hn::InterleaveLower(d, rows[1], rows[3]);
      const Floats high_even = hn::InterleaveUpper(d, rows[0], rows[2]);
      const Floats high_odd = hn::InterleaveUpper(d, rows[1], rows[3]);
      float* out = to + k * to_stride + c;
      hn::StoreU(hn::InterleaveLower(d, low_even, low_odd), d, out);
      hn::StoreU(hn::InterleaveUpper(d, low_even, low_odd), d, out + to_stride);
      hn::StoreU(hn::InterleaveLower(d, high_even, high_odd), d, out + 2 * to_stride);
      hn::StoreU(hn::InterleaveUpper(d, high_even, high_odd), d, out + 3 * to_stride);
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

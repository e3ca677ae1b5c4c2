// The interpolation points are 0, 1, -1, 2, -2 and infinity (Lavin and Gray, 2015).
#include "kernels/images/winograd.h"

#include "kernels/simd/channels.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

HWY_INLINE void spread_line(const Floats (&x)[6], float* to, int64_t stride) {
  const WholeTag d;
  const Floats two = hn::Set(d, 2.0F);
  const Floats four = hn::Set(d, 4.0F);
  const Floats even_one = hn::NegMulAdd(four, x[2], x[4]);
  const Floats odd_one = hn::NegMulAdd(four, x[1], x[3]);
  const Floats even_two = hn::Sub(x[4], x[2]);
  const Floats odd_two = hn::Sub(x[3], x[1]);
  hn::Store(hn::MulAdd(four, hn::Sub(x[0], x[2]), even_two), d, to);
  hn::Store(hn::Add(even_one, odd_one), d, to + stride);
  hn::Store(hn::Sub(even_one, odd_one), d, to + 2 * stride);
  hn::Store(hn::MulAdd(two, odd_two, even_two), d, to + 3 * stride);
  hn::Store(hn::NegMulAdd(two, odd_two, even_two), d, to + 4 * stride);
  hn::Store(hn::NegMulAdd(four, odd_two, hn::Sub(x[5], x[3])), d, to + 5 * stride);
}

HWY_INLINE void gather_line(const float* from, int64_t stride, Floats (&y)[4]) {
  const WholeTag d;
  Floats x[6];
  TAPER_UNROLL for (int i = 0; i < 6; ++i) x[i] = hn::Load(d, from + i * stride);
  const Floats sum_one = hn::Add(x[1], x[2]);
  const Floats difference_one = hn::Sub(x[1], x[2]);
  const Floats sum_two = hn::Add(x[3], x[4]);
  const Floats difference_two = hn::Sub(x[3], x[4]);
  y[0] = hn::Add(hn::Add(x[0], sum_one), sum_two);
  y[1] = hn::MulAdd(hn::Set(d, 2.0F), difference_two, difference_one);
  y[2] = hn::MulAdd(hn::Set(d, 4.0F), sum_two, sum_one);
  y[3] = hn::Add(hn::MulAdd(hn::Set(d, 8.0F), difference_two, difference_one), x[5]);
}

void transform_input(const float* const* pixels, int64_t channels, float* points, int64_t point_stride) {
  const WholeTag d;
  HWY_ALIGN float half_done[6 * 6 * kLanes];
  Floats line[6];
  for (int64_t c = 0; c < channels; c += kLanes) {
    for (int x = 0; x < 6; ++x) {
      TAPER_UNROLL for (int y = 0; y < 6; ++y) line[y] = hn::LoadU(d, pixels[y * 6 + x] + c);
      spread_line(line, half_done + x * kLanes, 6 * kLanes);
    }
    for (int y = 0; y < 6; ++y) {
      TAPER_UNROLL for (int x = 0; x < 6; ++x) line[x] = hn::Load(d, half_done + (y * 6 + x) * kLanes);
      spread_line(line, points + y * 6 * point_stride + c, point_stride);
    }
  }
}

void transform_output(const float* points, int64_t point_stride, int64_t channels, const WinogradTile& tile) {
  const WholeTag d;
  const Epilogue epilogue = tile.epilogue;
  const Floats min = hn::Set(d, epilogue.min);
  const Floats max = hn::Set(d, epilogue.max);
  HWY_ALIGN float half_done[4 * 6 * kLanes];
  Floats line[4];
  for (int64_t c = 0; c < channels; c += kLanes) {
    for (int x = 0; x < 6; ++x) {
      gather_line(points + x * point_stride + c, 6 * point_stride, line);
      TAPER_UNROLL for (int y = 0; y < 4; ++y) hn::Store(line[y], d, half_done + (y * 6 + x) * kLanes);
    }
    const Floats bias = epilogue.bias != nullptr ? hn::LoadU(d, epilogue.bias + c) : hn::Zero(d);
    for (int64_t y = 0; y < tile.rows; ++y) {
      gather_line(half_done + y * 6 * kLanes, kLanes, line);
      int64_t at = y * tile.row_stride + c;
      TAPER_UNROLL for (int x = 0; x < 4; ++x, at += tile.pixel_stride) {
        if (x >= tile.columns) break;
        Floats sum = hn::Add(line[x], bias);
        if (epilogue.residual != nullptr) sum = hn::Add(sum, hn::LoadU(d, epilogue.residual + at));
        hn::StoreU(clamp_keeping_nan(sum, min, max), d, tile.out + at);
      }
    }
  }
}

}  // namespace

constinit const WinogradTransforms winograd_transforms = {transform_input, transform_output};

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

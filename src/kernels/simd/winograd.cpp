// The interpolation points are 0, 1, -1 and infinity, and for the large tile also 2 and -2 (Lavin and Gray,
// 2015).
#include "kernels/images/winograd.h"

#include "kernels/simd/channels.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

HWY_INLINE void spread_line(const Floats (&x)[4], float* to, int64_t stride) {
  store(hn::Sub(x[0], x[2]), to);
  store(hn::Add(x[1], x[2]), to + stride);
  store(hn::Sub(x[2], x[1]), to + 2 * stride);
  store(hn::Sub(x[3], x[1]), to + 3 * stride);
}

HWY_INLINE void gather_line(const float* from, int64_t stride, Floats (&y)[2]) {
  const Floats at_one = load(from + stride);
  const Floats at_minus_one = load(from + 2 * stride);
  y[0] = hn::Add(hn::Add(at_one, at_minus_one), load(from));
  y[1] = hn::Add(hn::Sub(at_one, at_minus_one), load(from + 3 * stride));
}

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

// The transpose of gather_line.
HWY_INLINE void scatter_line(const Floats (&y)[4], float* to, int64_t stride) {
  const Floats even_one = hn::Add(y[0], y[2]);
  const Floats odd_one = hn::Add(y[1], y[3]);
  const Floats even_two = hn::MulAdd(splat(4), y[2], y[0]);
  const Floats odd_two = hn::MulAdd(splat(4), y[3], y[1]);
  store(y[0], to);
  store(hn::Add(even_one, odd_one), to + stride);
  store(hn::Sub(even_one, odd_one), to + 2 * stride);
  store(hn::MulAdd(splat(2), odd_two, even_two), to + 3 * stride);
  store(hn::NegMulAdd(splat(2), odd_two, even_two), to + 4 * stride);
  store(y[3], to + 5 * stride);
}

// From `kFrom` pixels a side to `kTo` points a side.
template <int kFrom, int kTo = kFrom, void (*kLine)(const Floats (&)[kFrom], float*, int64_t) = spread_line>
void transform_input(const float* const* pixels, int64_t channels, float* points, int64_t point_stride) {
  HWY_ALIGN float half_done[kTo * kFrom * kLanes];
  Floats line[kFrom];
  for (int64_t c = 0; c < channels; c += kLanes) {
    for (int x = 0; x < kFrom; ++x) {
      TAPER_UNROLL for (int y = 0; y < kFrom; ++y) line[y] = load(pixels[y * kFrom + x] + c);
      kLine(line, half_done + x * kLanes, kFrom * kLanes);
    }
    for (int y = 0; y < kTo; ++y) {
      TAPER_UNROLL for (int x = 0; x < kFrom; ++x) line[x] = load(half_done + (y * kFrom + x) * kLanes);
      kLine(line, points + y * kTo * point_stride + c, point_stride);
    }
  }
}

// The transpose of the large tile's evaluation of three taps.
HWY_INLINE void taps_of_line(const float* from, int64_t stride, Floats (&taps)[3]) {
  Floats x[6];
  TAPER_UNROLL for (int i = 0; i < 6; ++i) x[i] = load(from + i * stride);
  const Floats sum_one = hn::Mul(hn::Add(x[1], x[2]), splat(-1.0F / 6));
  const Floats sum_two = hn::Mul(hn::Add(x[3], x[4]), splat(1.0F / 24));
  taps[0] = hn::MulAdd(x[0], splat(0.25F), hn::Add(sum_one, sum_two));
  taps[1] = hn::MulAdd(hn::Sub(x[3], x[4]), splat(1.0F / 12), hn::Mul(hn::Sub(x[2], x[1]), splat(1.0F / 6)));
  taps[2] = hn::MulAdd(sum_two, splat(4), hn::Add(sum_one, x[5]));
}

void add_to_taps(const float* points, int64_t point_stride, int64_t channels, float* taps,
                 int64_t tap_stride) {
  HWY_ALIGN float half_done[3 * 6 * kLanes];
  Floats line[3];
  for (int64_t c = 0; c < channels; c += kLanes) {
    for (int x = 0; x < 6; ++x) {
      taps_of_line(points + x * point_stride + c, 6 * point_stride, line);
      TAPER_UNROLL for (int y = 0; y < 3; ++y) store(line[y], half_done + (y * 6 + x) * kLanes);
    }
    for (int y = 0; y < 3; ++y) {
      taps_of_line(half_done + y * 6 * kLanes, kLanes, line);
      float* const row = taps + y * 3 * tap_stride + c;
      TAPER_UNROLL for (int x = 0; x < 3; ++x)
          store(hn::Add(load(row + x * tap_stride), line[x]), row + x * tap_stride);
    }
  }
}

template <int kInputs, int kOutputs = kInputs - 2>
bool transform_output(const float* points, int64_t point_stride, int64_t channels, const WinogradTile& tile) {
  const Epilogue epilogue = tile.epilogue;
  const LiveLanes<WholeTag> all(kLanes);
  HWY_ALIGN float half_done[kOutputs * kInputs * kLanes];
  Floats line[kOutputs];
  Floats zero_if_finite = splat(0);
  for (int64_t c = 0; c < channels; c += kLanes) {
    for (int x = 0; x < kInputs; ++x) {
      gather_line(points + x * point_stride + c, kInputs * point_stride, line);
      TAPER_UNROLL for (int y = 0; y < kOutputs; ++y) store(line[y], half_done + (y * kInputs + x) * kLanes);
    }
    for (int64_t y = 0; y < tile.rows; ++y) {
      gather_line(half_done + y * kInputs * kLanes, kLanes, line);
      Floats total = line[0];
      TAPER_UNROLL for (int x = 1; x < kOutputs; ++x) total = hn::Add(total, line[x]);
      zero_if_finite = hn::MulAdd(total, splat(0), zero_if_finite);
      const int64_t first = y * tile.width;
      apply_terms(epilogue, all, first, first + tile.columns, c, line);
      float* out = tile.out + first * tile.pixel_stride + c;
      TAPER_UNROLL for (int x = 0; x < kOutputs; ++x, out += tile.pixel_stride) {
        if (x >= tile.columns) break;
        store(clamp_keeping_nan(line[x], splat(epilogue.min), splat(epilogue.max)), out);
      }
    }
  }
  return hn::AllFalse(kFloats, hn::IsNaN(zero_if_finite));
}

}  // namespace

constinit const WinogradTransforms small_winograd_transforms = {transform_input<4>, transform_output<4>};
constinit const WinogradTransforms large_winograd_transforms = {transform_input<6>, transform_output<6>};
constinit const WinogradAdjoints winograd_adjoints = {transform_input<4, 6, scatter_line>, add_to_taps};

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

// In the compiler's vectors, so that one lane is the same code on a plain number.
#include "kernels/linalg/fft_passes.h"

#include <utility>

#include "kernels/simd/channels.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

template <class V>
struct Phasor {
  V real;
  V imag;

  HWY_INLINE Phasor operator+(const Phasor& z) const { return {real + z.real, imag + z.imag}; }
  HWY_INLINE Phasor operator-(const Phasor& z) const { return {real - z.real, imag - z.imag}; }
  HWY_INLINE Phasor times_i() const { return {-imag, real}; }
  HWY_INLINE Phasor conjugate() const { return {real, -imag}; }

  template <class T>
  HWY_INLINE Phasor scaled(T factor) const {
    return {real * factor, imag * factor};
  }
  template <class T>
  HWY_INLINE Phasor operator*(const Phasor<T>& z) const {
    return {real * z.real - imag * z.imag, real * z.imag + imag * z.real};
  }
};

// The transform of `radix` items that lie `step` apart, where roots[k * step] is a k-th step around the
// circle. Result k is turned by roots[k * turn], and goes to y[k * stride].
template <int kRadix, class Z, class Root>
HWY_INLINE void butterfly(int64_t any_radix, const Z* __restrict x, const Root* __restrict roots,
                          int64_t step, int64_t turn, Z* __restrict y, int64_t stride) {
  const int64_t radix = kRadix != 0 ? kRadix : any_radix;
  const auto give = [&](int64_t k, const Z& z)
                        HWY_ATTR { y[k * stride] = turn == 0 ? z : z * roots[k * turn]; };
  if constexpr (kRadix == 2) {
    y[0] = x[0] + x[step];
    give(1, x[0] - x[step]);
  } else if constexpr (kRadix == 4) {
    const Z even = x[0] + x[2 * step];
    const Z odd = x[step] + x[3 * step];
    const Z even_gap = x[0] - x[2 * step];
    const Z odd_gap = (x[step] - x[3 * step]).times_i();
    y[0] = even + odd;
    give(1, even_gap - odd_gap);
    give(2, even - odd);
    give(3, even_gap + odd_gap);
  } else {
    // Opposite items share a cosine and a sine, and so do opposite results.
    Z total = x[0];
    _Pragma("GCC unroll 2") for (int64_t k = 1; 2 * k < radix; ++k) {
      Z cosines = x[0];
      Z sines{};
      int64_t at = k;
      _Pragma("GCC unroll 2") for (int64_t j = 1; 2 * j < radix; ++j) {
        cosines = cosines + (x[j * step] + x[(radix - j) * step]).scaled(roots[at * step].real);
        sines = sines + (x[j * step] - x[(radix - j) * step]).scaled(roots[at * step].imag);
        at += at + k < radix ? k : k - radix;
      }
      total = total + (x[k * step] + x[(radix - k) * step]);
      give(k, cosines + sines.times_i());
      give(radix - k, cosines - sines.times_i());
    }
    y[0] = total;
  }
}

template <int kRadix, class Z, class Root>
HWY_NOINLINE void stockham_pass(int64_t radix, int64_t length, int64_t stride, const Root* roots,
                                const Z* from, Z* to) {
  const int64_t step = length / radix;
  for (int64_t group = 0; group < step; group += stride) {
    for (int64_t at = 0; at < stride; ++at)
      butterfly<kRadix>(radix, from + group + at, roots, step, group, to + group * radix + at, stride);
  }
}

template <class T, class V>
struct Passes {
  using Z = Phasor<V>;
  using Root = Phasor<T>;

  static void transform(int64_t length, const void* roots, void*& data, void*& spare) {
    for (int64_t stride = 1; stride < length; std::swap(data, spare)) {
      const int64_t radix = next_radix(length / stride);
      auto* pass = stockham_pass<0, Z, Root>;
      if (radix == 2) pass = stockham_pass<2, Z, Root>;
      if (radix == 3) pass = stockham_pass<3, Z, Root>;
      if (radix == 4) pass = stockham_pass<4, Z, Root>;
      if (radix == 5) pass = stockham_pass<5, Z, Root>;
      pass(radix, length, stride, static_cast<const Root*>(roots), static_cast<Z*>(data),
           static_cast<Z*>(spare));
      stride *= radix;
    }
  }

  static void weigh(int64_t count, const void* table, void* data) {
    auto* const items = static_cast<Z*>(data);
    for (int64_t k = 0; k < count; ++k)
      items[k] = (items[k] * static_cast<const Root*>(table)[k]).conjugate();
  }

  static void unpair(int64_t half, const void* roots, const void* pairs, void* out) {
    const auto* const z = static_cast<const Z*>(pairs);
    auto* const y = static_cast<Z*>(out);
    y[0] = {z[0].real + z[0].imag, V{}};
    y[half] = {z[0].real - z[0].imag, V{}};
    for (int64_t k = 1; 2 * k <= half; ++k) {
      const Z own = z[k].scaled(T{0.5});
      const Z mirrored = z[half - k].conjugate().scaled(T{0.5});
      const Z odd = ((own - mirrored) * static_cast<const Root*>(roots)[k]).times_i();
      y[k] = own + mirrored - odd;
      y[half - k] = (own + mirrored + odd).conjugate();
    }
  }

  // NOLINTNEXTLINE(bugprone-sizeof-expression): a single lane is a T
  static constexpr FftPasses kTable = {sizeof(V) / sizeof(T), transform, weigh, unpair};
};

using FloatLanes [[gnu::vector_size(kLanes * sizeof(float))]] = float;
using DoubleLanes [[gnu::vector_size(kLanes * sizeof(float))]] = double;

}  // namespace

constinit const FftPassSet float_fft_passes = {Passes<float, FloatLanes>::kTable,
                                               Passes<float, float>::kTable};
constinit const FftPassSet double_fft_passes = {Passes<double, DoubleLanes>::kTable,
                                                Passes<double, double>::kTable};

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

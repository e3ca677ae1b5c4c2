// Stockham's algorithm for lengths with small factors, and Bluestein's convolution for the others. Several
// rows go through it together, one in each lane of a vector.
#include "kernels/linalg/fft.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

constexpr int64_t kLargestRadix = 31;

template <class T>
struct Phasors {
  using Lanes [[gnu::vector_size(16)]] = T;
  static constexpr int64_t kLanes = 16 / sizeof(T);

  Lanes real;
  Lanes imag;

  // exp(-2 pi i part / whole) in every lane.
  static Phasors turn(int64_t part, int64_t whole) {
    const double angle = -2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole);
    return {Lanes{} + static_cast<T>(std::cos(angle)), Lanes{} + static_cast<T>(std::sin(angle))};
  }

  Phasors operator+(Phasors z) const { return {real + z.real, imag + z.imag}; }
  Phasors operator-(Phasors z) const { return {real - z.real, imag - z.imag}; }
  Phasors operator*(Phasors z) const {
    return {real * z.real - imag * z.imag, real * z.imag + imag * z.real};
  }
  Phasors operator*(Lanes factor) const { return {real * factor, imag * factor}; }
  Phasors times_i() const { return {-imag, real}; }
  Phasors conjugate() const { return {real, -imag}; }
};

// The radix of the next pass, or zero if the length has no small factor.
int64_t next_radix(int64_t length) {
  if (length % 4 == 0) return 4;
  for (int64_t radix = 2; radix <= kLargestRadix; ++radix) {
    if (length % radix == 0) return radix;
  }
  return 0;
}

bool has_only_small_factors(int64_t length) {
  while (next_radix(length) != 0) length /= next_radix(length);
  return length == 1;
}

// The transform of `radix` items that lie `step` apart, where roots[k * step] is a k-th step around the
// circle.
template <class Z>
void butterfly(int64_t radix, const Z* x, const Z* roots, int64_t step, Z* y, int64_t stride) {
  if (radix == 2) {
    y[0] = x[0] + x[step];
    y[stride] = x[0] - x[step];
  } else if (radix == 4) {
    const Z even = x[0] + x[2 * step];
    const Z odd = x[step] + x[3 * step];
    const Z even_gap = x[0] - x[2 * step];
    const Z odd_gap = (x[step] - x[3 * step]).times_i();
    y[0] = even + odd;
    y[stride] = even_gap - odd_gap;
    y[2 * stride] = even - odd;
    y[3 * stride] = even_gap + odd_gap;
  } else {
    // Opposite items share a cosine and a sine, and so do opposite results.
    y[0] = x[0];
    for (int64_t k = 1; 2 * k < radix; ++k) {
      Z cosines = x[0];
      Z sines{};
      for (int64_t j = 1, at = k; 2 * j < radix; ++j, at += at + k < radix ? k : k - radix) {
        cosines = cosines + (x[j * step] + x[(radix - j) * step]) * roots[at * step].real;
        sines = sines + (x[j * step] - x[(radix - j) * step]) * roots[at * step].imag;
      }
      y[0] = y[0] + x[k * step] + x[(radix - k) * step];
      y[k * stride] = cosines + sines.times_i();
      y[(radix - k) * stride] = cosines - sines.times_i();
    }
  }
}

// Leaves the transform in `data`, which may have changed places with `spare`.
template <class Z>
void stockham(int64_t length, const Z* roots, Z*& data, Z*& spare) {
  for (int64_t stride = 1; stride < length; std::swap(data, spare)) {
    const int64_t radix = next_radix(length / stride);
    const int64_t step = length / radix;
    for (int64_t group = 0; group < step; group += stride) {
      for (int64_t at = 0; at < stride; ++at) {
        Z* const results = spare + group * radix + at;
        butterfly(radix, data + group + at, roots, step, results, stride);
        for (int64_t k = 1; group > 0 && k < radix; ++k)
          results[k * stride] = results[k * stride] * roots[k * group];
      }
    }
    stride *= radix;
  }
}

template <class T>
class Transform {
 public:
  using Z = Phasors<T>;

  Transform(Context& context, int64_t length, int workers)
      : length_(length),
        padded_(has_only_small_factors(length)
                    ? length
                    : static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1))),
        tables_(padded_ == length ? padded_ : 2 * padded_ + length),
        roots_(context.scratch<Z>(tables_ + 2 * padded_ * workers)) {
    if (context.measuring) return;
    for (int64_t k = 0; k < padded_; ++k) roots_[k] = Z::turn(k, padded_);
    if (padded_ != length) prepare_chirp();
  }

  Z* input(int worker) const { return roots_ + tables_ + 2 * padded_ * worker; }

  const Z* run(int worker) const {
    Z* data = input(worker);
    Z* spare = data + padded_;
    if (padded_ == length_) {
      stockham(padded_, roots_, data, spare);
      return data;
    }
    for (int64_t k = 0; k < padded_; ++k) data[k] = k < length_ ? data[k] * chirp()[k] : Z{};
    stockham(padded_, roots_, data, spare);
    for (int64_t k = 0; k < padded_; ++k) data[k] = (data[k] * filter()[k]).conjugate();
    stockham(padded_, roots_, data, spare);
    for (int64_t k = 0; k < length_; ++k) data[k] = data[k].conjugate() * chirp()[k];
    return data;
  }

 private:
  Z* filter() const { return roots_ + padded_; }
  Z* chirp() const { return roots_ + 2 * padded_; }

  // As 2 j k = j^2 + k^2 - (k - j)^2, the transform is a convolution with exp(pi i k^2 / length).
  void prepare_chirp() {
    Z* data = input(0);
    Z* spare = data + padded_;
    std::fill_n(data, padded_, Z{});
    for (int64_t k = 0, square = 0; k < length_; square = (square + 2 * k + 1) % (2 * length_), ++k) {
      chirp()[k] = Z::turn(square, 2 * length_);
      data[k] = data[(padded_ - k) % padded_] = chirp()[k].conjugate();
    }
    stockham(padded_, roots_, data, spare);
    for (int64_t k = 0; k < padded_; ++k)
      filter()[k] = data[k] * (typename Z::Lanes{} + 1 / static_cast<T>(padded_));
  }

  int64_t length_;
  int64_t padded_;
  int64_t tables_;
  Z* roots_;  // followed by the other tables, and by two rows for each worker
};

}  // namespace

template <class T>
void fft(Context& context, const View& real, const View& imag, const View& real_out, const View& imag_out) {
  constexpr int64_t kLanes = Phasors<T>::kLanes;
  if (real_out.numel() == 0) return;
  const int64_t rows = real.size(0);
  const int64_t length = real.size(1);
  const int64_t kept = real_out.size(1);
  const Transform<T> transform(context, length, rows > kLanes ? context.workers() : 1);
  if (context.measuring) return;
  for_each_item(context, (rows + kLanes - 1) / kLanes, 256 * real.numel(), [&](int64_t group, int worker) {
    const int own = rows > kLanes ? worker : 0;
    Phasors<T>* const input = transform.input(own);
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      const int64_t row = std::min(group * kLanes + lane, rows - 1);
      const T* const reals = real.as<T>() + row * real.stride(0);
      const T* const imags = imag.as<T>() + row * imag.stride(0);
      for (int64_t k = 0; k < length; ++k) {
        input[k].real[lane] = reals[k * real.strides[1]];
        input[k].imag[lane] = imags[k * imag.strides[1]];
      }
    }
    const Phasors<T>* const output = transform.run(own);
    for (int64_t lane = 0, row = group * kLanes; lane < kLanes && row < rows; ++lane, ++row) {
      for (int64_t k = 0; k < kept; ++k) {
        real_out.as<T>()[row * kept + k] = output[k].real[lane];
        imag_out.as<T>()[row * kept + k] = output[k].imag[lane];
      }
    }
  });
}

template void fft<float>(Context&, const View&, const View&, const View&, const View&);
template void fft<double>(Context&, const View&, const View&, const View&, const View&);

}  // namespace taper::kernels

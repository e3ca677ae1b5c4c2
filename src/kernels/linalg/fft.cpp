// Stockham's algorithm for lengths with small factors, and Bluestein's convolution for the others. A real row
// of even length is transformed as half as many complex numbers.
#include "kernels/linalg/fft.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/layout/move.h"
#include "kernels/linalg/fft_passes.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

bool has_only_small_factors(int64_t length) {
  while (next_radix(length) != 0) length /= next_radix(length);
  return length == 1;
}

// exp(-2 pi i part / whole)
template <class T>
void set_turn(T* pair, int64_t part, int64_t whole) {
  const double angle = -2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole);
  pair[0] = static_cast<T>(std::cos(angle));
  pair[1] = static_cast<T>(std::sin(angle));
}

// A complex transform of one length. Sizes count numbers of type T.
template <class T>
class Transform {
 public:
  Transform(int64_t length, const FftPassSet& passes)
      : length_(length),
        padded_(has_only_small_factors(length)
                    ? length
                    : static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1))),
        passes_(passes) {}

  int64_t table_size() const { return 2 * (padded_ == length_ ? padded_ : 2 * padded_ + 2 * length_); }

  // Of one lane of the data, and of the spare.
  int64_t row_size() const { return 2 * (padded_ + 1); }

  void prepare(T* tables, T* data, T* spare) {
    roots_ = tables;
    for (int64_t k = 0; k < padded_; ++k) set_turn(roots_ + 2 * k, k, padded_);
    if (padded_ != length_) prepare_chirps(data, spare);
  }

  // Leaves the result in `data`, which may have changed places with `spare`.
  void run(const FftPasses& passes, void*& data, void*& spare) const {
    if (padded_ == length_) return passes.transform(length_, roots_, data, spare);
    T* const items = static_cast<T*>(data);
    std::fill(items + 2 * length_ * passes.lanes, items + 2 * padded_ * passes.lanes, T{0});
    // Each weighing conjugates: the second turns the transform after it around, and the last undoes the
    // third.
    passes.weigh(length_, chirp(), data);
    passes.transform(padded_, roots_, data, spare);
    passes.weigh(padded_, filter(), data);
    passes.transform(padded_, roots_, data, spare);
    passes.weigh(length_, chirp(), data);
    passes.weigh(length_, ones(), data);
  }

 private:
  T* filter() const { return roots_ + 2 * padded_; }
  T* chirp() const { return roots_ + 4 * padded_; }
  T* ones() const { return chirp() + 2 * length_; }

  // As 2 j k = j^2 + k^2 - (k - j)^2, the transform is a convolution with the conjugate of the chirp.
  void prepare_chirps(T* items, void* spare) {
    std::fill_n(items, 2 * padded_, T{0});
    for (int64_t k = 0, square = 0; k < length_; square = (square + 2 * k + 1) % (2 * length_), ++k) {
      set_turn(chirp() + 2 * k, square, 2 * length_);
      for (const int64_t at : {k, (padded_ - k) % padded_}) std::copy_n(chirp() + 2 * k, 2, items + 2 * at);
      ones()[2 * k] = 1;
      ones()[2 * k + 1] = 0;
    }
    void* data = items;
    passes_.single.transform(padded_, roots_, data, spare);
    for (int64_t k = 0; k < 2 * padded_; ++k)
      filter()[k] = static_cast<T*>(data)[k] / static_cast<T>(padded_);
  }

  int64_t length_;
  int64_t padded_;
  const FftPassSet& passes_;
  T* roots_ = nullptr;  // followed by the other tables
};

// Moves some rows of a matrix into the lanes of every `spacing`-th vector, or back.
template <class T>
void move_lanes(const Cpu& cpu, bool back, const View& matrix, int64_t first, int64_t rows, T* vectors,
                int64_t lanes, int64_t spacing) {
  constexpr int64_t kSize = sizeof(T);
  std::byte* const start = matrix.data + first * matrix.strides[0] * kSize;
  auto* const packed = reinterpret_cast<std::byte*>(vectors);
  const int64_t length = matrix.shape[1];
  if (back) {
    move_tile(cpu, start, packed, kSize, {length, matrix.strides[1] * kSize, spacing * lanes * kSize},
              {rows, matrix.strides[0] * kSize, kSize});
  } else {
    move_tile(cpu, packed, start, kSize, {rows, kSize, matrix.strides[0] * kSize},
              {length, spacing * lanes * kSize, matrix.strides[1] * kSize});
  }
}

}  // namespace

template <class T>
void fft(Context& context, const View& real, const View& imag, const View& real_out, const View& imag_out) {
  if (real_out.numel() == 0) return;
  const int64_t rows = real.size(0);
  const int64_t length = real.size(1);
  const FftPassSet& set =
      sizeof(T) == sizeof(float) ? float_fft_passes[context.cpu] : double_fft_passes[context.cpu];
  const FftPasses& passes = 4 * rows > set.wide.lanes ? set.wide : set.single;
  const int64_t lanes = passes.lanes;
  const int64_t groups = ceil_div(rows, lanes);

  // The scratch suits the whole length, since whether the rows are real shows only in the data.
  const Transform<T> whole(length, set);
  const int64_t row_size = round_up(whole.row_size() * lanes, kLineFloats);
  const int64_t owners = std::min<int64_t>(groups, context.workers());
  T* const scratch = context.scratch<T>(2 * row_size * owners + whole.table_size() + length + 2);
  if (context.measuring) return;
  const bool is_real = (imag.stride(0) == 0 || rows == 1) && imag.stride(1) == 0 && *imag.as<T>() == 0;
  const bool pairs = is_real && length % 2 == 0 && real_out.size(1) <= length / 2 + 1;
  Transform<T> transform(pairs ? length / 2 : length, set);
  T* const tables = scratch + 2 * row_size * owners;
  transform.prepare(tables, scratch, scratch + row_size);
  T* const half_turn = tables + whole.table_size();
  for (int64_t k = 0; pairs && 4 * k <= length; ++k) set_turn(half_turn + 2 * k, k, length);

  // Parts that alternate in memory move as one row.
  const bool alternates = real.stride(1) == 2 && imag.stride(1) == 2 && real.stride(0) == imag.stride(0) &&
                          imag.as<T>() == real.as<T>() + 1;
  const std::array<int64_t, 4> joined_sizes = {rows, 2 * length, real.stride(0), 1};
  const View joined = {real.data, joined_sizes.data(), joined_sizes.data() + 2, 2, real.dtype};
  for_each_item(context, groups, 64 * real.numel(), [&](int64_t group, int worker) {
    T* const items = scratch + 2 * row_size * (groups < context.workers() ? group : worker);
    const int64_t first = group * lanes;
    const int64_t count = std::min(lanes, rows - first);
    if (count < lanes) std::fill_n(items, row_size, T{0});
    move_lanes(context.cpu, false, alternates ? joined : real, first, count, items, lanes,
               pairs || alternates ? 1 : 2);
    if (!pairs && !alternates) move_lanes(context.cpu, false, imag, first, count, items + lanes, lanes, 2);
    void* data = items;
    void* spare = items + row_size;
    transform.run(passes, data, spare);
    if (pairs) passes.unpair(length / 2, half_turn, data, spare);
    T* const results = static_cast<T*>(pairs ? spare : data);
    move_lanes(context.cpu, true, real_out, first, count, results, lanes, 2);
    move_lanes(context.cpu, true, imag_out, first, count, results + lanes, lanes, 2);
  });
}

template void fft<float>(Context&, const View&, const View&, const View&, const View&);
template void fft<double>(Context&, const View&, const View&, const View&, const View&);

}  // namespace taper::kernels

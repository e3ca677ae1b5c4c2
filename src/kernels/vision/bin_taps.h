// What the kernels of bins.h share.
#pragma once

#include <algorithm>
#include <span>

#include "kernels/vision/bins.h"

namespace taper::kernels {

// Channels that are worked on together. Adjacent ones become vector code.
template <int kCount, bool kAdjacent>
struct ChannelBlock {
  static constexpr int kWidth = kCount;
  static int64_t offset(int lane, int64_t stride) { return kAdjacent ? lane : lane * stride; }
};

inline constexpr int kWidestChannelBlock = 32;

// Calls body(channel, block) on blocks that cover [first, last).
template <class Body>
void for_channel_blocks(int64_t first, int64_t last, bool adjacent, const Body& body) {
  const auto take = [&](auto block) {
    for (; first + block.kWidth <= last; first += block.kWidth) body(first, block);
  };
  if (adjacent) take(ChannelBlock<kWidestChannelBlock, true>());
  take(ChannelBlock<4, false>());
  take(ChannelBlock<1, false>());
}

template <class T>
struct Tap {
  int64_t offset;  // in the image, in elements
  T weight;
};

// The samples of one box's bins along one axis. Those that share a pixel share a tap, so a bin's work is
// bounded by its pixels. It lives in scratch memory: for each bin a count, and room for a tap on each pixel.
template <class T>
class AxisTaps {
 public:
  static int64_t room(const View& bins, int64_t pixels) { return bins.size(1) * (pixels + 1); }

  AxisTaps(Tap<T>* memory, const View& bins, int64_t box, int64_t pixels, int64_t stride)
      : memory_(memory), pixels_(pixels) {
    for (int64_t bin = 0; bin < bins.size(1); ++bin) {
      Tap<T>* const head = memory + bin * (pixels + 1);
      head->offset = fill(bins.as<const T>() + 3 * (box * bins.size(1) + bin), head + 1);
      for (Tap<T>& tap : std::span(head + 1, head->offset)) tap.offset *= stride;
    }
  }

  std::span<const Tap<T>> operator[](int64_t bin) const {
    const Tap<T>* const head = memory_ + bin * (pixels_ + 1);
    return {head + 1, static_cast<size_t>(head->offset)};
  }

 private:
  int64_t fill(const T* bin, Tap<T>* taps) const {
    const T start = bin[0];
    const T length = bin[1];
    const int64_t samples = bin[2] >= 1 && pixels_ > 0 ? static_cast<int64_t>(bin[2]) : 0;
    int64_t count = 0;
    // The pixels never go back by more than one.
    const auto add = [&](int64_t pixel, T share) {
      if (count == 0 || pixel > taps[count - 1].offset) taps[count++] = {pixel, 0};
      taps[count - (pixel < taps[count - 1].offset && count > 1 ? 2 : 1)].weight += share / bin[2];
    };
    for (int64_t step = 0; step < samples; ++step) {
      const auto sample = static_cast<T>(length < 0 ? samples - 1 - step : step);
      const T at = start + (sample + T{0.5}) * length / bin[2];
      if (!(at >= -1 && at <= static_cast<T>(pixels_))) continue;
      const int64_t pixel = std::min(static_cast<int64_t>(std::max(at, T{0})), pixels_ - 1);
      const T fraction = pixel == pixels_ - 1 ? 0 : std::max(at - static_cast<T>(pixel), T{0});
      add(pixel, 1 - fraction);
      if (fraction > 0) add(pixel + 1, fraction);
    }
    return count;
  }

  const Tap<T>* memory_;
  int64_t pixels_;
};

// Pairs each bin's place in `pooled` with the pixels of `x` that it samples.
template <class T>
class BinWalk {
 public:
  BinWalk(Context& context, const View& x, const Bins& bins, bool by_position, const View& pooled)
      : x_(x),
        bins_(bins),
        pooled_(pooled),
        bin_stride_(by_position ? x.stride(1) : 0),
        channel_stride_(x.stride(1) * (by_position ? pooled.size(2) * pooled.size(3) : 1)),
        row_room_(AxisTaps<T>::room(bins.rows, x.size(2))),
        room_(row_room_ + AxisTaps<T>::room(bins.columns, x.size(3))),
        scratch_(context.scratch<Tap<T>>(room_ * context.workers())) {}

  int64_t channel_stride() const { return channel_stride_; }

  // Calls body(block, its first channel in x, the same in pooled, row taps, column taps) for each bin.
  template <class Body>
  void walk(int64_t box, int64_t first_channel, int64_t last_channel, int worker, const Body& body) const {
    Tap<T>* const memory = scratch_ + worker * room_;
    const AxisTaps<T> rows(memory, bins_.rows, box, x_.size(2), x_.stride(2));
    const AxisTaps<T> columns(memory + row_room_, bins_.columns, box, x_.size(3), x_.stride(3));
    T* const image = x_.as<T>() + bins_.images.as<int64_t>()[box] * x_.stride(0);
    const bool adjacent = channel_stride_ == 1 && pooled_.stride(1) == 1;
    for_channel_blocks(first_channel, last_channel, adjacent, [&](int64_t channel, auto block) {
      T* plane = image + channel * channel_stride_;
      T* const own = pooled_.as<T>() + box * pooled_.stride(0) + channel * pooled_.stride(1);
      for (int64_t row = 0; row < pooled_.size(2); ++row) {
        for (int64_t column = 0; column < pooled_.size(3); ++column, plane += bin_stride_)
          body(block, plane, own + row * pooled_.stride(2) + column * pooled_.stride(3), rows[row],
               columns[column]);
      }
    });
  }

 private:
  View x_;
  Bins bins_;
  View pooled_;
  int64_t bin_stride_;
  int64_t channel_stride_;
  int64_t row_room_;
  int64_t room_;
  Tap<T>* scratch_;
};

// About how many pixels a bin reads, to judge whether threads pay.
inline constexpr int64_t kTypicalBinPixels = 9;

}  // namespace taper::kernels

// A matrix product whose depth runs over all output pixels. Its left operand is read in place from a copy of
// the image with the channels moved outside each line.
#include "kernels/images/conv_gradient.h"

#include <cstring>

#include "kernels/lanes.h"
#include "kernels/products/gemm.h"
#include "kernels/products/panels.h"
#include "kernels/products/product.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

// For groups too narrow to fill a register tile, and for float64. An item is one tap of one input channel of
// every group.
template <class T>
void accumulate_filters(Context& context, const Window& window, int64_t groups, const View& x,
                        const View& gradient, const View& out) {
  const int64_t channels = gradient.size(3);
  const int64_t inputs = x.size(3) / groups;
  const int64_t outputs = channels / groups;
  const int64_t taps = window.size[0] * window.size[1];
  for_each_item(context, out.size(0), 8 * out.size(0) * gradient.numel(), [&](int64_t row, int) {
    T* const sums = out.as<T>() + row * channels;
    const int64_t down = row % taps / window.size[1] * window.dilation[0] - window.padding[0];
    const int64_t across = row % window.size[1] * window.dilation[1] - window.padding[1];
    for (int64_t line = 0; line < gradient.size(0) * gradient.size(1); ++line) {
      const int64_t y = line % gradient.size(1) * window.stride[0] + down;
      for (int64_t at = 0; at < gradient.size(2) && y >= 0 && y < x.size(1); ++at) {
        const int64_t column = at * window.stride[1] + across;
        if (column < 0 || column >= x.size(2)) continue;
        const T* const pixel = x.as<T>() +
                               ((line / gradient.size(1) * x.size(1) + y) * x.size(2) + column) * x.size(3) +
                               row / taps;
        const T* const g = gradient.as<T>() + (line * gradient.size(2) + at) * channels;
        if (inputs == 1 && outputs == 1) {
          for_each_lane(channels, [=](int64_t c) { sums[c] += pixel[c] * g[c]; });
          continue;
        }
        for (int64_t group = 0, c = 0; group < groups; ++group) {
          for (int64_t left = outputs; left > 0; --left, ++c) sums[c] += pixel[group * inputs] * g[c];
        }
      }
    }
  });
}

// The image as [batch, padded height, phases, channels, width]. A phase holds the columns that are a stride
// apart. Each row ends in enough zeros to pad it, and the next row on the left.
class PlanarImage {
 public:
  PlanarImage(const Window& window, const View& x, const View& gradient)
      : window_(window),
        x_(x),
        phases_(std::min(window.stride[1], window.size[1])),
        height_((gradient.size(1) - 1) * window.stride[0] + (window.size[0] - 1) * window.dilation[0] + 1),
        width_(round_up(
            std::max(ceil_div(x.size(2), window.stride[1]), gradient.size(2) + shift_of(window.size[1] - 1)) -
                shift_of(0),
            kLineFloats)),
        line_(phases_ * x.size(3) * width_) {}

  // One more row of zeros comes first.
  int64_t floats() const { return width_ + x_.size(0) * height_ * line_; }

  void fill(Context& context, float* to) const {
    std::memset(to, 0, width_ * sizeof(float));
    const int64_t channels = x_.size(3);
    const int64_t stride = window_.stride[1];
    for_each_item(context, x_.size(0) * height_ * phases_, 16 * floats(), [&](int64_t item, int) {
      float* const rows = to + width_ + item * channels * width_;
      const int64_t y = item / phases_ % height_ - window_.padding[0];
      const int64_t first = phases_ == stride ? item % phases_ : first_column_of(item % phases_);
      if (y < 0 || y >= x_.size(1) || first >= x_.size(2)) {
        std::memset(rows, 0, channels * width_ * sizeof(float));
        return;
      }
      const int64_t pixel = (item / phases_ / height_ * x_.size(1) + y) * x_.size(2) + first;
      pack_panel(context.cpu,
                 {x_.as<float>() + pixel * channels, ceil_div(x_.size(2) - first, stride), channels,
                  stride * channels, 1},
                 width_, rows);
    });
  }

  // Where an output line's windows begin, and from there a channel's tap.
  int64_t line_offset(int64_t image, int64_t y) const {
    return (image * height_ + y * window_.stride[0]) * line_;
  }
  int64_t tap_offset(int64_t channel, int64_t down, int64_t across) const {
    const int64_t phase = phases_ == window_.stride[1] ? first_column_of(across) : across;
    return down * window_.dilation[0] * line_ + (1 + phase * x_.size(3) + channel) * width_ +
           shift_of(across);
  }

 private:
  // A tap reads column first_column_of(tap) + (output + shift_of(tap)) * stride.
  int64_t reach_of(int64_t tap) const { return tap * window_.dilation[1] - window_.padding[1]; }
  int64_t first_column_of(int64_t tap) const {
    return (reach_of(tap) % window_.stride[1] + window_.stride[1]) % window_.stride[1];
  }
  int64_t shift_of(int64_t tap) const { return (reach_of(tap) - first_column_of(tap)) / window_.stride[1]; }

  const Window& window_;
  const View& x_;
  int64_t phases_;
  int64_t height_;
  int64_t width_;
  int64_t line_;
};

void multiply_filters(Context& context, const Window& window, int64_t groups, const View& x,
                      const View& gradient, const View& out) {
  const PlanarImage image(window, x, gradient);
  const int64_t lines = gradient.size(0) * gradient.size(1);
  const int64_t depth = lines * gradient.size(2);
  const int64_t columns = out.size(1) / groups;
  const int64_t group_floats = packed_matrix_size(columns, depth);
  const int64_t table_size = round_up(lines, kLineFloats);
  auto* const line_offsets =
      context.scratch<int64_t>(table_size + (groups * group_floats + image.floats()) / 2);
  if (context.measuring) return;
  auto* const packed = reinterpret_cast<float*>(line_offsets + table_size);
  float* const planes = packed + groups * group_floats;
  for (int64_t line = 0; line < lines; ++line)
    line_offsets[line] = image.line_offset(line / gradient.size(1), line % gradient.size(1));
  image.fill(context, planes);
  for_each_item(context, lines * groups, 8 * gradient.numel(), [&](int64_t item, int) {
    const int64_t first = item / groups * gradient.size(2);
    const float* const pixels = gradient.as<float>() + first * out.size(1) + item % groups * columns;
    pack_panels(context.cpu, {pixels, columns, gradient.size(2), 1, out.size(1)}, first, depth,
                packed + item % groups * group_floats);
  });

  const int64_t taps = window.size[0] * window.size[1];
  const int64_t cost = groups * product_cost(out.size(0), columns, depth);
  const ProductBlocks blocks(out.size(0), columns, ceil_div(useful_tasks(context, cost), groups));
  for_each_item(context, blocks.count() * groups, cost, [&](int64_t item, int) {
    const ProductBlock block = blocks[item / groups];
    const int64_t group = item % groups;
    int64_t row_offsets[kMaxBlockRows];
    for (int64_t r = 0, row = block.first_row; r < block.rows; ++r, ++row) {
      row_offsets[r] = image.tap_offset(group * (x.size(3) / groups) + row / taps,
                                        row % taps / window.size[1], row % window.size[1]);
    }
    multiply(context.cpu,
             {.depth = gradient.size(2),
              .a = planes,
              .row_offsets = row_offsets,
              .segment_offsets = line_offsets,
              .segments = lines,
              .b = packed + group * group_floats,
              .out = out.as<float>() + group * columns,
              .out_stride = out.size(1)},
             block);
  });
}

}  // namespace

template <class T>
void filter_gradient(Context& context, const Window& window, int64_t groups, const View& x,
                     const View& gradient, const View& out) {
  if (out.numel() == 0) return;
  if constexpr (std::is_same_v<T, float>) {
    constexpr int64_t kFewestColumns = 4;
    const bool is_wide = groups == 1 || out.size(1) / groups >= kFewestColumns;
    // Padding beyond the image's own size would cost the copy more memory than the job is worth.
    const bool is_compact = PlanarImage(window, x, gradient).floats() <= 64 * (x.numel() + gradient.numel());
    if (is_wide && is_compact && gradient.numel() > 0)
      return multiply_filters(context, window, groups, x, gradient, out);
  }
  if (context.measuring) return;
  std::fill_n(out.as<T>(), out.numel(), T{0});
  accumulate_filters<T>(context, window, groups, x, gradient, out);
}

template void filter_gradient<float>(Context&, const Window&, int64_t, const View&, const View&, const View&);
template void filter_gradient<double>(Context&, const Window&, int64_t, const View&, const View&,
                                      const View&);

}  // namespace taper::kernels

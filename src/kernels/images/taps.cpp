#include "kernels/images/taps.h"

#include <algorithm>
#include <cstring>

#include "kernels/products/matrix_unit.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

int64_t padded_extent(const Window& window, int dim, int64_t outputs) {
  return (outputs - 1) * window.stride[dim] + (window.size[dim] - 1) * window.dilation[dim] + 1;
}

}  // namespace

ImageTaps::ImageTaps(const WeightShape& shape, const View& x, const View& out, bool always_stages)
    : rows(out.shape[0] * out.shape[1] * out.shape[2]),
      segments(shape.window.size[0] * shape.window.size[1] / adjacent_taps(shape)),
      run(adjacent_taps(shape) * (shape.in_channels / shape.groups)),
      is_pointwise(true),
      shape_(shape),
      x_(x),
      out_(out),
      is_staged_(always_stages),
      pixel_bytes_(shape.in_channels * static_cast<int64_t>(element_size(x.dtype))) {
  const Window& window = shape.window;
  for (int dim = 0; dim < 2; ++dim)
    is_staged_ |=
        window.padding[dim] != 0 || padded_extent(window, dim, out.shape[dim + 1]) > x.shape[dim + 1];
  for (int dim = 0; dim < 2; ++dim) {
    const int64_t outputs = out.shape[dim + 1];
    Axis& axis = axes_[dim];
    axis = {is_staged_ ? padded_extent(window, dim, outputs) : x.shape[dim + 1], window.stride[dim],
            window.dilation[dim], false};
    // Strides and dilations that skip most of the padded input must not cost its memory.
    if (is_staged_ && axis.size > outputs * window.size[dim])
      axis = {outputs * window.size[dim], window.size[dim], 1, true};
    is_pointwise &= axis.stride == 1 && axis.size == outputs;
  }
}

int64_t ImageTaps::scratch_floats() const {
  const int64_t bytes = is_staged_ ? x_.shape[0] * axes_[0].size * axes_[1].size * pixel_bytes_ : 0;
  return 2 * round_up(segments, kLineFloats) + bytes / 4 + 1 + kLineFloats;
}

int64_t ImageTaps::scratch_floats_for_tiles() const {
  return scratch_floats() + (suits_tiles() ? kUnitLines * step() * pixel_bytes_ / 4 : 0);
}

bool ImageTaps::suits_tiles() const {
  const int64_t width = out_.shape[2];
  const bool joins_lines = step() == 1 && axes_[0].stride == 1;
  const int64_t lines = std::min(joins_lines ? axes_[1].size : INT64_MAX, round_up(width, kUnitLines));
  return !kIsMicrocontroller && is_staged_ && !is_pointwise && pixel_bytes_ > 0 &&
         pixel_bytes_ / shape_.groups % kUnitLineBytes == 0 && 4 * width >= 3 * lines;
}

int64_t ImageTaps::input_position(int dim, int64_t at) const {
  const Window& window = shape_.window;
  const Axis& axis = axes_[dim];
  if (axis.gathered) at = at / axis.stride * window.stride[dim] + at % axis.stride * window.dilation[dim];
  return at - window.padding[dim];
}

const std::byte* ImageTaps::stage(Context& context, float* scratch, int fill) {
  const Axis& down = axes_[0];
  const Axis& across = axes_[1];
  auto* next = reinterpret_cast<int64_t*>(scratch);
  segment_offsets = next;
  auto* const staged = reinterpret_cast<std::byte*>(next + round_up(segments, kLineFloats));
  for (int64_t y = 0; y < shape_.window.size[0]; ++y) {
    for (int64_t tap = 0; tap < shape_.window.size[1]; tap += adjacent_taps(shape_))
      *next++ = (y * down.dilation * across.size + tap * across.dilation) * shape_.in_channels;
  }
  if (!is_staged_ || pixel_bytes_ == 0) return x_.data;
  const int64_t width = x_.shape[2];
  const int64_t lines = x_.shape[0] * down.size;
  for_each_item(context, lines, 2 * lines * across.size * pixel_bytes_, [&](int64_t line, int) {
    const int64_t y = input_position(0, line % down.size);
    const bool inside = y >= 0 && y < x_.shape[1];
    for (int64_t at = 0, count = 0; at < across.size; at += count) {
      const int64_t column = input_position(1, at);
      count = across.gathered ? 1 : across.size - at;
      if (inside && column < width) count = std::min(count, column < 0 ? -column : width - column);
      std::byte* const to = staged + (line * across.size + at) * pixel_bytes_;
      if (inside && column >= 0 && column < width) {
        const int64_t pixel = (line / down.size * x_.shape[1] + y) * width + column;
        std::memcpy(to, x_.data + pixel * pixel_bytes_, count * pixel_bytes_);
      } else {
        std::memset(to, fill, count * pixel_bytes_);
      }
    }
  });
  return staged;
}

void ImageTaps::locate(const ProductBlock& block, int64_t* offsets) const {
  const int64_t height = out_.shape[1];
  const int64_t width = out_.shape[2];
  const int64_t channels = shape_.in_channels;
  const Axis down = axes_[0];
  const Axis across = axes_[1];
  int64_t column = block.first_row % width;
  for (int64_t r = 0, line = block.first_row / width; r < block.rows; ++line, column = 0) {
    const int64_t start = (line / height * down.size + line % height * down.stride) * across.size;
    for (; column < width && r < block.rows; ++column)
      offsets[r++] = (start + column * across.stride) * channels;
  }
}

}  // namespace taper::kernels

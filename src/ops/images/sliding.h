// What convolution and pooling share: a window that slides over channels-last images, [N, spatial..., C].
#pragma once

#include "graph/value.h"
#include "kernels/images/window.h"
#include "taper/tensor.h"

namespace taper {

// Each list has one item for each spatial dimension.
struct Sliding {
  Ints size;
  Ints stride;
  Ints dilation;
  Ints padding;  // before the first element; the output's sizes imply what follows the last
  Shape output;

  Sliding dims(int64_t first, int64_t last) const {
    return {size.slice(first, last), stride.slice(first, last), dilation.slice(first, last),
            padding.slice(first, last), output.slice(first, last)};
  }
};

// One of ATen's arguments, where a single number stands for all dimensions. Each must be at least `lowest`.
Ints per_dimension(const Ints& values, int64_t count, int64_t lowest);

// Sets the output's sizes for `after` elements of padding at the far ends.
void slide_over(Value images, const Ints& after, bool ceil_mode, Sliding& sliding);

// [N, output..., C, size...]
Value sliding_windows(Value images, const Sliding& sliding, Scalar fill);

// Adds windows of [N, output..., size..., C] into the images of these sizes that they slid over.
Value overlap_add(Value windows, const Sliding& sliding, const Shape& image);

// Between PyTorch's [N, C, spatial...], where N may be missing, and channels-last.
Value to_images(Value x, int64_t spatial_rank);
Value from_images(Value images, int64_t rank);

// The kernels are two-dimensional: this adds a height of 1 to a one-dimensional problem.
void add_height(Value& images, Sliding& sliding);

kernels::Window kernel_window(Extents size, Extents stride, Extents dilation, Extents padding);

}  // namespace taper

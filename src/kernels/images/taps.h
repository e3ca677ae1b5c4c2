// A convolution as a product whose rows are read in place from the image, a segment for each run of taps.
#pragma once

#include <cstdint>

#include "kernels/products/weight_format.h"

namespace taper::kernels {

// The taps of a filter's row are one segment where they are adjacent in memory.
inline int64_t adjacent_taps(const WeightShape& shape) {
  return shape.groups == 1 && shape.window.dilation[1] == 1 ? shape.window.size[1] : 1;
}

// Offsets count elements.
class ImageTaps {
 public:
  // Both tensors are contiguous images, and `out` is not empty. An image is staged if it has padding.
  ImageTaps(const WeightShape& shape, const View& x, const View& out, bool always_stages = false);

  int64_t scratch_floats() const;

  // With room to read a whole tile from the last window on.
  int64_t scratch_floats_for_tiles() const;

  // Lists the segments, and gives the image to read: `x`, or a copy whose padding is bytes of `fill`, so that
  // no tile has an edge to mind. A vector more can be read after a copy.
  const std::byte* stage(Context& context, float* scratch, int fill);

  // The offset of each output pixel's first tap.
  void locate(const ProductBlock& block, int64_t* offsets) const;

  // How far apart the first taps of neighbours in a line are, in pixels.
  int64_t step() const { return axes_[1].stride; }

  // Whether the image as it lies is the one product's first operand.
  bool is_matrix() const { return is_pointwise && !is_staged_ && shape_.groups == 1; }

  // Whether a matrix unit may read the windows where they lie, and wastes few lines of its tiles by that.
  bool suits_tiles() const;

  int64_t rows;
  int64_t segments;
  int64_t run;        // the elements of a segment, in one group
  bool is_pointwise;  // each row starts at its own pixel
  const int64_t* segment_offsets = nullptr;

 private:
  // Tap t of output o is at o * stride + t * dilation.
  struct Axis {
    int64_t size;
    int64_t stride;
    int64_t dilation;
    bool gathered;  // it holds each window's taps in turn, rather than the padded input
  };

  int64_t input_position(int dim, int64_t at) const;

  const WeightShape& shape_;
  const View& x_;
  const View& out_;
  bool is_staged_;
  int64_t pixel_bytes_;
  Axis axes_[2];
};

}  // namespace taper::kernels

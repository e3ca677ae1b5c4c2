// Cuts images into patches, and puts patches or pooled maxima back.
#include "ops/images/sliding.h"
#include "ops/ops.h"

namespace taper {
namespace {

Sliding patch_sliding(Value images, const Ints& size, const Ints& dilation, const Ints& padding,
                      const Ints& stride) {
  Sliding sliding{per_dimension(size, 2, 1),
                  per_dimension(stride, 2, 1),
                  per_dimension(dilation, 2, 1),
                  per_dimension(padding, 2, 0),
                  {}};
  slide_over(images, sliding.padding, false, sliding);
  return sliding;
}

Value im2col(Value x, const Ints& size, const Ints& dilation, const Ints& padding, const Ints& stride) {
  const Value images = to_images(x, 2);
  const Value windows = sliding_windows(images, patch_sliding(images, size, dilation, padding, stride), 0);
  return from_images(flatten(flatten(windows, 3), 1, 2), x.rank() - 1);
}

Value col2im(Value x, const Shape& image, const Ints& size, const Ints& dilation, const Ints& padding,
             const Ints& stride) {
  if (image.size() != 2) fail("{} is not a height and a width", image);
  const Sliding sliding =
      patch_sliding(full({1, image[0], image[1], 1}, 0, x.dtype()), size, dilation, padding, stride);
  const Value columns = unflatten(to_images(x, 1), 2, {-1, sliding.size[0], sliding.size[1]});
  const Value patches = move_dim(unflatten(columns, 1, sliding.output), 3, -1);
  return from_images(overlap_add(patches, sliding, image), x.rank() + 1);
}

// `positions` count through planes of these sizes, which are zero elsewhere.
Value spread_over_planes(Value values, Value positions, const Shape& plane, Maybe<Combine> combine) {
  require_rank(values, plane.size() + 1, plane.size() + 2);
  require_same_shape(values.shape(), positions.shape());
  values = flatten(values, -plane.size());
  const Value zeros = full(values.shape().with(values.rank() - 1, product(plane)), 0, values.dtype());
  return unflatten(scatter(zeros, -1, reshape(positions, values.shape()), values, combine), -1, plane);
}

Value max_unpool(Value x, Value positions, const Shape& plane) {
  return spread_over_planes(x, positions, plane, {});
}

Value max_unpool3d(Value x, Value positions, const Shape& plane, const Ints& /*stride*/,
                   const Ints& /*padding*/) {
  return max_unpool(x, positions, plane);
}

template <int kRank>
Value max_pool_backward(Value gradient, Value x, const Ints& /*size*/, const Ints& /*stride*/,
                        const Ints& /*padding*/, const Ints& /*dilation*/, bool /*ceil_mode*/,
                        Value positions) {
  require_rank(x, kRank + 1, kRank + 2);
  return spread_over_planes(gradient, positions, x.shape().slice(x.rank() - kRank), Combine::kSum);
}

}  // namespace

extern constexpr Operator kAtenIm2col = def<
    "aten::im2col(Tensor self, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor",
    im2col>();
extern constexpr Operator kAtenCol2im =
    def<"aten::col2im(Tensor self, SymInt[2] output_size, int[2] kernel_size, int[2] dilation, int[2] "
        "padding, int[2] stride) -> Tensor",
        col2im>();
extern constexpr Operator kAtenMaxUnpool2d =
    def<"aten::max_unpool2d(Tensor self, Tensor indices, SymInt[2] output_size) -> Tensor", max_unpool>();
extern constexpr Operator kAtenMaxUnpool3d =
    def<"aten::max_unpool3d(Tensor self, Tensor indices, SymInt[3] output_size, int[3] stride, int[3] "
        "padding) -> Tensor",
        max_unpool3d>();
extern constexpr Operator kAtenMaxPool2dWithIndicesBackward =
    def<"aten::max_pool2d_with_indices_backward(Tensor grad_output, Tensor self, int[2] kernel_size, int[2] "
        "stride, int[2] padding, int[2] dilation, bool ceil_mode, Tensor indices) -> Tensor",
        max_pool_backward<2>>();
extern constexpr Operator kAtenMaxPool3dWithIndicesBackward =
    def<"aten::max_pool3d_with_indices_backward(Tensor grad_output, Tensor self, int[3] kernel_size, int[3] "
        "stride, int[3] padding, int[3] dilation, bool ceil_mode, Tensor indices) -> Tensor",
        max_pool_backward<3>>();

}  // namespace taper

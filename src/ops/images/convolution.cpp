#include "ops/images/convolution.h"

#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

// For each group, the windows as rows of a matrix, times that group's filters.
Value convolve_windows(Value images, Value weight, const Sliding& sliding, int64_t groups) {
  Shape shape = sliding.output;
  shape.insert(0, images.size(0));
  const SymInt depth = product(weight.shape().slice(1));
  const Value rows = reshape(sliding_windows(images, sliding, 0), {product(shape), groups, depth});
  const Value filters = reshape(weight, {groups, weight.size(0) / groups, depth});
  shape.push_back(weight.size(0));
  return reshape(transpose(matmul(transpose(rows, 0, 1), transpose(filters, 1, 2)), 0, 1), shape);
}

Ints filter_size(Value weight) {
  Ints size;
  for (const SymInt extent : weight.shape().slice(2)) size.push_back(extent.fixed());
  return per_dimension(size, size.size(), 1);
}

Value conv_parts(Value images, Value weight, const Ints& stride, const Ints& dilation, const Ints& padding,
                 const Shape& output, int64_t groups) {
  return convolve_windows(images, weight, {filter_size(weight), stride, dilation, padding, output}, groups);
}

Value convolve(Value images, Value weight, Maybe<Value> bias, Sliding sliding, const Ints& after,
               int64_t groups) {
  slide_over(images, after, false, sliding);
  return convolve_images(images, weight, bias, sliding, groups);
}

Value conv(Value x, Value weight, Maybe<Value> bias, const Ints& stride, const Ints& padding,
           const Ints& dilation, int64_t groups) {
  const Sliding sliding = conv_sliding(weight, stride, padding, dilation);
  const Value images = to_images(x, weight.rank() - 2);
  return from_images(convolve(images, weight, bias, sliding, sliding.padding, groups), x.rank());
}

Value conv_named_padding(Value x, Value weight, Maybe<Value> bias, const Ints& stride,
                         std::string_view padding, const Ints& dilation, int64_t groups) {
  if (padding != "same" && padding != "valid") fail("padding must be 'same' or 'valid', not '{}'", padding);
  Sliding sliding = conv_sliding(weight, stride, {0}, dilation);
  Ints after = sliding.padding;
  for (int64_t dim = 0; padding == "same" && dim < after.size(); ++dim) {
    const int64_t total = (sliding.size[dim] - 1) * sliding.dilation[dim];
    sliding.padding[dim] = total / 2;
    after[dim] = total - total / 2;
  }
  return from_images(convolve(to_images(x, weight.rank() - 2), weight, bias, sliding, after, groups),
                     x.rank());
}

Value convolution(Value x, Value weight, Maybe<Value> bias, const Ints& stride, const Ints& padding,
                  const Ints& dilation, bool transposed, const Ints& output_padding, int64_t groups) {
  if (transposed) return conv_transpose(x, weight, bias, stride, padding, output_padding, groups, dilation);
  return conv(x, weight, bias, stride, padding, dilation, groups);
}

Value convolution_with_flags(Value x, Value weight, Maybe<Value> bias, const Ints& stride,
                             const Ints& padding, const Ints& dilation, bool transposed,
                             const Ints& output_padding, int64_t groups, bool /*benchmark*/,
                             bool /*deterministic*/, bool /*cudnn*/, bool /*tf32*/) {
  return convolution(x, weight, bias, stride, padding, dilation, transposed, output_padding, groups);
}

// [time, batch, channels], with a weight of [width, in, out].
Value conv_time_first(Value x, Value weight, Value bias, int64_t padding) {
  const Value y = conv(permute(x, {1, 2, 0}), permute(weight, {2, 1, 0}), bias, {1}, {padding}, {1}, 1);
  return permute(y, {2, 0, 1});
}

}  // namespace

extern constexpr Operator kConv = def<
    "taper::conv(Tensor x, Tensor weight, int[] stride, int[] dilation, int[] padding, SymInt[] output, int "
    "groups) -> Tensor",
    conv_parts>();

Value with_bias(Value images, Maybe<Value> bias) {
  if (!bias) return images;
  require_same_dtype(images, *bias);
  require_same_shape({images.size(-1)}, bias->shape());
  return images + *bias;
}

Sliding conv_sliding(Value weight, const Ints& stride, const Ints& padding, const Ints& dilation) {
  require_rank(weight, 3, 5);
  const int64_t rank = weight.rank() - 2;
  return {filter_size(weight),
          per_dimension(stride, rank, 1),
          per_dimension(dilation, rank, 1),
          per_dimension(padding, rank, 0),
          {}};
}

Value convolve_images(Value images, Value weight, Maybe<Value> bias, Sliding sliding, int64_t groups) {
  require(groups > 0 && weight.size(0) % groups == 0, "{} groups do not divide a weight of {}", groups,
          weight);
  require(images.size(-1) == weight.size(1) * groups, "a weight of {} in {} groups does not fit {} channels",
          weight, groups, images.size(-1));
  if (weight.rank() == 5) return with_bias(convolve_windows(images, weight, sliding, groups), bias);
  const bool flat = weight.rank() == 3;
  if (flat) add_height(images, sliding);
  const Value y = call(kConv, {images, flat ? unsqueeze(weight, 2) : weight, sliding.stride, sliding.dilation,
                               sliding.padding, sliding.output, groups});
  return with_bias(flat ? drop_dim(y, 1) : y, bias);
}

extern constexpr Operator kAtenConvolution =
    def<"aten::convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, "
        "SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups) -> Tensor",
        convolution>();
extern constexpr Operator kAtenConv1d =
    def<"aten::conv1d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=1, SymInt[1] "
        "padding=0, SymInt[1] dilation=1, SymInt groups=1) -> Tensor",
        conv>();
extern constexpr Operator kAtenConv1dPadding =
    def<"aten::conv1d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=1, str "
        "padding='valid', SymInt[1] dilation=1, SymInt groups=1) -> Tensor",
        conv_named_padding>();
extern constexpr Operator kAtenConv2d =
    def<"aten::conv2d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, SymInt[2] "
        "padding=0, SymInt[2] dilation=1, SymInt groups=1) -> Tensor",
        conv>();
extern constexpr Operator kAtenConv2dPadding =
    def<"aten::conv2d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, str "
        "padding='valid', SymInt[2] dilation=1, SymInt groups=1) -> Tensor",
        conv_named_padding>();
extern constexpr Operator kAtenConv3d =
    def<"aten::conv3d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=1, SymInt[3] "
        "padding=0, SymInt[3] dilation=1, SymInt groups=1) -> Tensor",
        conv>();
extern constexpr Operator kAtenConv3dPadding =
    def<"aten::conv3d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=1, str "
        "padding='valid', SymInt[3] dilation=1, SymInt groups=1) -> Tensor",
        conv_named_padding>();
extern constexpr Operator kAtenCoreConvolution =
    def<"aten::_convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, "
        "SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups, bool benchmark, bool "
        "deterministic, bool cudnn_enabled, bool allow_tf32) -> Tensor",
        convolution_with_flags>();
extern constexpr Operator kAtenConvTbc =
    def<"aten::conv_tbc(Tensor self, Tensor weight, Tensor bias, int pad=0) -> Tensor", conv_time_first>();

}  // namespace taper

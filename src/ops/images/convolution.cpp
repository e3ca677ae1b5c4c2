#include "ops/images/convolution.h"

#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

Ints filter_size(Value weight) {
  Ints size;
  for (const SymInt extent : weight.shape().slice(2)) size.push_back(extent.fixed());
  return per_dimension(size, size.size(), 1);
}

// For each group, the windows as rows of a matrix, times that group's filters.
Value conv_parts(Value images, Value weight, const Ints& stride, const Ints& dilation, const Ints& padding,
                 const Shape& output, int64_t groups) {
  Shape shape = output;
  shape.insert(0, images.size(0));
  const SymInt depth = product(weight.shape().slice(1));
  const Value windows = sliding_windows(images, {filter_size(weight), stride, dilation, padding, output}, 0);
  const Value rows = reshape(windows, {product(shape), groups, depth});
  const Value filters = reshape(weight, {groups, weight.size(0) / groups, depth});
  shape.push_back(weight.size(0));
  return reshape(transpose(matmul(transpose(rows, 0, 1), transpose(filters, 1, 2)), 0, 1), shape);
}

void require_groups(Value images, Value weight, int64_t groups) {
  require(groups > 0 && weight.size(0) % groups == 0, "{} groups do not divide a weight of {}", groups,
          weight);
  require(images.size(-1) == weight.size(1) * groups, "a weight of {} in {} groups does not fit {} channels",
          weight, groups, images.size(-1));
}

// In one or two dimensions. The operators for those link nothing that is for three.
Value convolve_planes(Value images, Value weight, Maybe<Value> bias, Sliding sliding, int64_t groups) {
  require_rank(weight, 3, 4);
  require_groups(images, weight, groups);
  const bool flat = weight.rank() == 3;
  if (flat) add_height(images, sliding);
  const Value y = call(kConv, {images, flat ? unsqueeze(weight, 2) : weight, sliding.stride, sliding.dilation,
                               sliding.padding, sliding.output, groups});
  return with_bias(flat ? drop_dim(y, 1) : y, bias);
}

// Drops the filter's first and last planes where they never meet anything but padding.
Value planes_in_use(Value weight, SymInt depth, Sliding& sliding) {
  if (!depth.is_constant() || !sliding.output[0].is_constant() || Tracer::current().catalog().modes().exact)
    return weight;
  const int64_t dilation = sliding.dilation[0];
  const int64_t travel = checked_mul(std::max<int64_t>(sliding.output[0].fixed() - 1, 0), sliding.stride[0]);
  const int64_t first = std::clamp<int64_t>((sliding.padding[0] - travel) / dilation, 0, sliding.size[0] - 1);
  const int64_t last =
      std::clamp((depth.fixed() - 1 + sliding.padding[0]) / dilation, first, sliding.size[0] - 1);
  sliding.size[0] = last - first + 1;
  sliding.padding[0] -= first * dilation;
  return slice(weight, 2, first, sliding.size[0]);
}

// The planes that a filter spans become channels of one image, so all that is fast in two dimensions applies.
// One filter for each channel would stop being that, and takes a plane at a time.
Value convolve_volumes(Value volumes, Value weight, Maybe<Value> bias, Sliding sliding, int64_t groups) {
  require_groups(volumes, weight, groups);
  weight = planes_in_use(weight, volumes.size(1), sliding);
  const Value planes = sliding_windows(volumes, sliding.dims(0, 1), 0);
  const auto convolved = [&](Value images, Value filters) {
    return convolve_planes(flatten(images, 0, 1), filters, {}, sliding.dims(1, 3), groups);
  };
  Value y;
  if (groups > 1 && weight.size(1).is(1)) {
    for (int64_t plane = 0; plane < piece_count(sliding.size[0]); ++plane) {
      const Value term = convolved(select(planes, -1, plane), select(weight, 2, plane));
      y = plane == 0 ? term : y + term;
    }
  } else {
    const Value stacked = transpose(unflatten(planes, 4, {groups, weight.size(1)}), -1, -2);
    y = convolved(flatten(stacked, 4), flatten(transpose(weight, 1, 2), 1, 2));
  }
  return with_bias(unflatten(y, 0, planes.shape().slice(0, 2)), bias);
}

template <auto kConvolve>
Value convolve(Value x, Value weight, Maybe<Value> bias, Sliding sliding, const Ints& after, int64_t groups) {
  const Value images = to_images(x, weight.rank() - 2);
  slide_over(images, after, false, sliding);
  return from_images(kConvolve(images, weight, bias, sliding, groups), x.rank());
}

template <auto kConvolve>
Value conv(Value x, Value weight, Maybe<Value> bias, const Ints& stride, const Ints& padding,
           const Ints& dilation, int64_t groups) {
  const Sliding sliding = conv_sliding(weight, stride, padding, dilation);
  return convolve<kConvolve>(x, weight, bias, sliding, sliding.padding, groups);
}

template <auto kConvolve>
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
  return convolve<kConvolve>(x, weight, bias, sliding, after, groups);
}

Value convolution(Value x, Value weight, Maybe<Value> bias, const Ints& stride, const Ints& padding,
                  const Ints& dilation, bool transposed, const Ints& output_padding, int64_t groups) {
  if (transposed) return conv_transpose(x, weight, bias, stride, padding, output_padding, groups, dilation);
  return conv<convolve_images>(x, weight, bias, stride, padding, dilation, groups);
}

Value convolution_with_flags(Value x, Value weight, Maybe<Value> bias, const Ints& stride,
                             const Ints& padding, const Ints& dilation, bool transposed,
                             const Ints& output_padding, int64_t groups, bool /*benchmark*/,
                             bool /*deterministic*/, bool /*cudnn*/, bool /*tf32*/) {
  return convolution(x, weight, bias, stride, padding, dilation, transposed, output_padding, groups);
}

// [time, batch, channels], with a weight of [width, in, out].
Value conv_time_first(Value x, Value weight, Value bias, int64_t padding) {
  const Value y =
      conv<convolve_planes>(permute(x, {1, 2, 0}), permute(weight, {2, 1, 0}), bias, {1}, {padding}, {1}, 1);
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
  return (weight.rank() == 5 ? convolve_volumes : convolve_planes)(images, weight, bias, sliding, groups);
}

extern constexpr Operator kAtenConvolution =
    def<"aten::convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, "
        "SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups) -> Tensor",
        convolution>();
extern constexpr Operator kAtenConv1d =
    def<"aten::conv1d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=1, SymInt[1] "
        "padding=0, SymInt[1] dilation=1, SymInt groups=1) -> Tensor",
        conv<convolve_planes>>();
extern constexpr Operator kAtenConv1dPadding =
    def<"aten::conv1d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=1, str "
        "padding='valid', SymInt[1] dilation=1, SymInt groups=1) -> Tensor",
        conv_named_padding<convolve_planes>>();
extern constexpr Operator kAtenConv2d =
    def<"aten::conv2d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, SymInt[2] "
        "padding=0, SymInt[2] dilation=1, SymInt groups=1) -> Tensor",
        conv<convolve_planes>>();
extern constexpr Operator kAtenConv2dPadding =
    def<"aten::conv2d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, str "
        "padding='valid', SymInt[2] dilation=1, SymInt groups=1) -> Tensor",
        conv_named_padding<convolve_planes>>();
extern constexpr Operator kAtenConv3d =
    def<"aten::conv3d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=1, SymInt[3] "
        "padding=0, SymInt[3] dilation=1, SymInt groups=1) -> Tensor",
        conv<convolve_images>>();
extern constexpr Operator kAtenConv3dPadding =
    def<"aten::conv3d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=1, str "
        "padding='valid', SymInt[3] dilation=1, SymInt groups=1) -> Tensor",
        conv_named_padding<convolve_images>>();
extern constexpr Operator kAtenCoreConvolution =
    def<"aten::_convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, "
        "SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups, bool benchmark, bool "
        "deterministic, bool cudnn_enabled, bool allow_tf32) -> Tensor",
        convolution_with_flags>();
extern constexpr Operator kAtenConvTbc =
    def<"aten::conv_tbc(Tensor self, Tensor weight, Tensor bias, int pad=0) -> Tensor", conv_time_first>();

}  // namespace taper

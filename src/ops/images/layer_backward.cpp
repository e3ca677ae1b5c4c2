// Core ATen's backward operators of layers, which a program holds if it was traced through autograd. They
// ignore `output_mask`, since a result that nothing uses is dropped anyway.
#include "ops/images/convolution.h"
#include "ops/ops.h"
#include "ops/reductions/normalization.h"

namespace taper {
namespace {

std::array<Value, 3> convolution_backward(Value gradient, Value x, Value weight,
                                          const Maybe<Shape>& /*bias_sizes*/, const Ints& stride,
                                          const Ints& padding, const Ints& dilation, bool transposed,
                                          const Ints& /*output_padding*/, int64_t groups,
                                          const Ints& /*output_mask*/) {
  Sliding sliding = conv_sliding(weight, stride, padding, dilation);
  const int64_t rank = sliding.size.size();
  const Value slid_over = to_images(transposed ? gradient : x, rank);
  const Value results = to_images(transposed ? x : gradient, rank);
  slide_over(slid_over, sliding.padding, false, sliding);
  Ints spare;
  for (int64_t dim = 0; dim < rank; ++dim) {
    require(results.size(1 + dim) <= sliding.output[dim], "{} is no gradient for {}", gradient, x);
    sliding.output[dim] = results.size(1 + dim);
    spare.push_back(sliding.stride[dim] - 1);
  }

  Value x_gradient;
  if (transposed) {
    x_gradient = from_images(convolve_images(slid_over, weight, {}, sliding, groups), x.rank());
  } else {
    x_gradient = conv_transpose(gradient, weight, {}, stride, padding, spare, groups, dilation);
    for (int64_t dim = -rank; dim < 0; ++dim) x_gradient = slice(x_gradient, dim, 0, x.size(dim));
  }
  return {x_gradient, reshape(filter_gradient(slid_over, results, sliding, groups), weight.shape()),
          sum(as_matrix(to_images(gradient, rank)), {0})};
}

// From the gradient of rows that were normalised, to that of the rows before.
Value before_normalizing(Value gradient, Value normalized, Value inverse_deviation) {
  const Value along_rows = normalized * mean(gradient * normalized, {1}, true);
  return (gradient - mean(gradient, {1}, true) - along_rows) * inverse_deviation;
}

// Half-precision inputs may come with float32 parameters.
std::array<Value, 3> in_dtypes_of(Value x, Maybe<Value> weight, const std::array<Value, 3>& gradients) {
  const DType dtype = weight.value_or(x).dtype();
  return {cast(reshape(gradients[0], x.shape()), x.dtype()), cast(gradients[1], dtype),
          cast(gradients[2], dtype)};
}

std::array<Value, 3> layer_norm_backward(Value gradient, Value x, const Shape& sizes, Value means,
                                         Value inverse_deviations, Maybe<Value> weight, Maybe<Value> bias,
                                         const Ints& /*output_mask*/) {
  require_rank(x, std::max<int64_t>(sizes.size(), 1), kMaxRank);
  require_same_shape(gradient.shape(), x.shape());
  const Value rows = as_matrix(gradient, -sizes.size());
  const Value scales = reshape(inverse_deviations, {rows.size(0), 1});
  const Value normalized = (reshape(x, rows.shape()) - reshape(means, scales.shape())) * scales;
  return in_dtypes_of(x, weight ? weight : bias,
                      {before_normalizing(weight ? rows * flatten(*weight) : rows, normalized, scales),
                       reshape(sum(rows * normalized, {0}), sizes), reshape(sum(rows, {0}), sizes)});
}

std::array<Value, 3> group_norm_backward(Value gradient, Value x, Value means, Value inverse_deviations,
                                         Maybe<Value> weight, SymInt batch, SymInt channels, SymInt pixels,
                                         int64_t groups, const Ints& /*output_mask*/) {
  require(groups > 0 && channels % groups == 0, "{} groups do not divide the channels of {}", groups, x);
  const Shape by_group = {batch * groups, channels / groups * pixels};
  const Value planes = reshape(gradient, {batch, channels, pixels});
  const Value scales = reshape(inverse_deviations, {by_group[0], 1});
  const Value normalized = (reshape(x, by_group) - reshape(means, scales.shape())) * scales;
  const Value weighted = reshape(scale_and_shift(planes, per_channel(weight, planes), {}), by_group);
  return in_dtypes_of(x, weight,
                      {before_normalizing(weighted, normalized, scales),
                       sum(planes * reshape(normalized, planes.shape()), {0, 2}), sum(planes, {0, 2})});
}

Value embedding_backward(Value gradient, Value indices, SymInt count, SymInt padding, bool by_frequency) {
  const Value ids = flatten(indices);
  Value rows = reshape(gradient, {ids.size(0), gradient.size(-1)});
  if (by_frequency)
    rows =
        rows / unsqueeze(take(scatter(full({count}, 0, DType::kInt64), 0, ids, 1, Combine::kSum), 0, ids), 1);
  const Value targets = unsqueeze(ids, 1);
  return scatter(full({count, rows.size(1)}, 0, gradient.dtype()), 0, targets,
                 where(targets == padding, 0, rows), Combine::kSum);
}

}  // namespace

extern constexpr Operator kAtenConvolutionBackward =
    def<"aten::convolution_backward(Tensor grad_output, Tensor input, Tensor weight, SymInt[]? bias_sizes, "
        "SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, "
        "SymInt groups, bool[3] output_mask) -> (Tensor, Tensor, Tensor)",
        convolution_backward>();
extern constexpr Operator kAtenNativeLayerNormBackward =
    def<"aten::native_layer_norm_backward(Tensor grad_out, Tensor input, SymInt[] normalized_shape, Tensor "
        "mean, Tensor rstd, Tensor? weight, Tensor? bias, bool[3] output_mask) -> (Tensor, Tensor, Tensor)",
        layer_norm_backward>();
extern constexpr Operator kAtenNativeGroupNormBackward =
    def<"aten::native_group_norm_backward(Tensor grad_out, Tensor input, Tensor mean, Tensor rstd, Tensor? "
        "weight, SymInt N, SymInt C, SymInt HxW, int group, bool[3] output_mask) -> (Tensor, Tensor, Tensor)",
        group_norm_backward>();
extern constexpr Operator kAtenEmbeddingDenseBackward =
    def<"aten::embedding_dense_backward(Tensor grad_output, Tensor indices, SymInt num_weights, SymInt "
        "padding_idx, bool scale_grad_by_freq) -> Tensor",
        embedding_backward>();

}  // namespace taper

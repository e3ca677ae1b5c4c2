// A transposed convolution never multiplies by the zeros that its stride spreads the input out with.
#include <numeric>

#include "ops/images/convolution.h"
#include "ops/ops.h"

namespace taper {
namespace {

// Deals a filter's taps out in turn to `phases` smaller filters in each dimension, and applies them all in
// one plain convolution: [N, output..., phases..., C].
Value convolve_phases(Value images, Value weight, Maybe<Value> bias, const Ints& phases,
                      const Sliding& sliding, int64_t groups) {
  const int64_t rank = phases.size();
  // From [groups, in, out, taps, phases, ...] to [groups, phases..., out, in, taps...].
  Value filters = unflatten(weight, 0, {groups, weight.size(0) / groups});
  for (int64_t dim = 0; dim < rank; ++dim)
    filters = flip(unflatten(filters, 3 + 2 * dim, {sliding.size[dim], phases[dim]}), 3 + 2 * dim);
  Ints order = {0, 2, 1};
  for (int64_t dim = 0; dim < rank; ++dim) {
    order.insert(1 + dim, 4 + 2 * dim);
    order.push_back(3 + 2 * dim);
  }
  filters = permute(filters, order);
  const Shape outputs = filters.shape().slice(0, rank + 2);
  if (bias) {
    const Shape spread = Shape::filled(rank + 2, 1).with(0, groups).with(rank + 1, weight.size(1));
    bias = flatten(broadcast_to(reshape(*bias, spread), outputs));
  }
  const Value y = convolve_images(images, flatten(filters, 0, rank + 1), bias, sliding, groups);
  return flatten(move_dim(unflatten(y, -1, outputs), rank + 1, -2), -2);
}

// Where the stride divides the filter, each phase of the output has a filter of its own.
Value interleave_phases(Value images, Value weight, Maybe<Value> bias, const Sliding& forward,
                        const Shape& output, int64_t groups) {
  const int64_t rank = output.size();
  Sliding sliding = forward;
  Ints cropped;
  for (int64_t dim = 0; dim < rank; ++dim) {
    const int64_t stride = forward.stride[dim];
    sliding.size[dim] /= stride;
    sliding.stride[dim] = 1;
    const int64_t reach = (sliding.size[dim] - 1) * sliding.dilation[dim];
    const int64_t skipped = std::min(forward.padding[dim] / stride, reach);
    sliding.padding[dim] = per_dimension({reach - skipped}, 1, 0)[0];
    cropped.push_back(forward.padding[dim] - skipped * stride);
    sliding.output[dim] = ceil_div(output[dim] + cropped[dim], stride);
  }
  Value y = convolve_phases(images, weight, bias, forward.stride, sliding, groups);
  Shape shape = y.shape().slice(0, 1);
  for (int64_t dim = 0; dim < rank; ++dim) {
    y = move_dim(y, 1 + rank + dim, 2 + 2 * dim);
    shape.push_back(sliding.output[dim] * forward.stride[dim]);
  }
  shape.push_back(y.size(-1));
  y = reshape(y, shape);
  for (int64_t dim = 0; dim < rank; ++dim) y = slice(y, 1 + dim, cropped[dim], output[dim]);
  return y;
}

// Otherwise the phases have filters of different sizes, or none. This splits those of `dim` and the later
// dimensions. The earlier ones of `sliding` are one phase's already, and its output has the whole sizes.
// NOLINTNEXTLINE(misc-no-recursion): once for each dimension
Value convolve_each_phase(Value images, Value weight, Maybe<Value> bias, const Sliding& sliding,
                          int64_t groups, int64_t dim) {
  const int64_t rank = sliding.size.size();
  if (dim == rank)
    return flatten(convolve_phases(images, weight, bias, Ints::filled(rank, 1), sliding, groups), rank + 1);
  const int64_t stride = sliding.stride[dim];
  const int64_t dilation = sliding.dilation[dim];
  const int64_t step = stride / std::gcd(stride, dilation);
  const SymInt length = ceil_div(sliding.output[dim], stride);
  std::vector<Value> phases;
  for (int64_t phase = 0; phase < stride; ++phase) {
    const int64_t origin = phase + sliding.padding[dim];
    int64_t first = 0;
    while (first < step && (origin - first * dilation) % stride != 0) ++first;
    if (first == step || first >= sliding.size[dim]) {
      Shape shape = sliding.output.with(dim, length);
      shape.insert(0, images.size(0));
      shape.push_back(weight.size(1) * groups);
      phases.push_back(with_bias(full(shape, 0, images.dtype()), bias));
      continue;
    }
    Sliding own = sliding;
    own.size[dim] = (sliding.size[dim] - 1 - first) / step + 1;
    own.stride[dim] = 1;
    own.dilation[dim] = step * dilation / stride;
    // The input that the phase's last tap reads for its first output.
    const int64_t start = (origin - (first + (own.size[dim] - 1) * step) * dilation) / stride;
    own.padding[dim] = per_dimension({std::max<int64_t>(-start, 0)}, 1, 0)[0];
    own.output[dim] = length + std::max<int64_t>(start, 0);
    const Value taps = slice(weight, 2 + dim, first, own.size[dim], step);
    phases.push_back(slice(convolve_each_phase(images, taps, bias, own, groups, dim + 1), 1 + dim,
                           std::max<int64_t>(start, 0), length));
  }
  return slice(flatten(stack(phases, 2 + dim), 1 + dim, 2 + dim), 1 + dim, 0, sliding.output[dim]);
}

}  // namespace

Value spread_images(Value images, Value weight, Maybe<Value> bias, const Sliding& forward,
                    const Shape& output, int64_t groups) {
  const int64_t rank = output.size();
  bool has_phases = true;
  for (int64_t dim = 0; dim < rank; ++dim) {
    const int64_t step = forward.stride[dim];
    has_phases = has_phases && (step == 1 || (forward.dilation[dim] == 1 && forward.size[dim] % step == 0));
  }
  if (has_phases) return interleave_phases(images, weight, bias, forward, output, groups);
  constexpr int64_t kMostPhases = 64;
  int64_t phases = 1;
  for (const int64_t step : forward.stride) phases = std::min(phases * step, kMostPhases + 1);
  if (phases <= kMostPhases) {
    const Sliding whole = {forward.size, forward.stride, forward.dilation, forward.padding, output};
    return convolve_each_phase(images, weight, bias, whole, groups, 0);
  }
  // With so long a stride, one product gives each pixel's whole patch, and the patches are added up.
  const Ints ones = Ints::filled(rank, 1);
  const Value patches = convolve_phases(images, weight, {}, forward.size,
                                        {ones, ones, ones, Ints::filled(rank, 0), forward.output}, groups);
  return with_bias(overlap_add(patches, forward, output), bias);
}

Value conv_transpose(Value x, Value weight, Maybe<Value> bias, const Ints& stride, const Ints& padding,
                     const Ints& output_padding, int64_t groups, const Ints& dilation) {
  // The convolution that this one is the transpose of.
  Sliding forward = conv_sliding(weight, stride, padding, dilation);
  const int64_t rank = forward.size.size();
  const Ints extra = per_dimension(output_padding, rank, 0);
  const Value images = to_images(x, rank);
  require(groups > 0 && weight.size(0) % groups == 0, "{} groups do not divide a weight of {}", groups,
          weight);
  forward.output = images.shape().slice(1, 1 + rank);
  Shape output;
  for (int64_t dim = 0; dim < rank; ++dim) {
    const int64_t step = forward.stride[dim];
    output.push_back((forward.output[dim] - 1) * step +
                     SymInt(forward.size[dim] - 1) * forward.dilation[dim] +
                     (1 + extra[dim] - 2 * forward.padding[dim]));
    require(output[dim] >= 0, "a padding of {} leaves nothing of the output", padding);
  }
  return from_images(spread_images(images, weight, bias, forward, output, groups), x.rank());
}

extern constexpr Operator kAtenConvTranspose1d = def<
    "aten::conv_transpose1d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=[1], SymInt[1] "
    "padding=[0], SymInt[1] output_padding=[0], SymInt groups=1, SymInt[1] dilation=[1]) -> Tensor",
    conv_transpose>();
extern constexpr Operator kAtenConvTranspose2dInput =
    def<"aten::conv_transpose2d.input(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=[1, "
        "1], SymInt[2] padding=[0, 0], SymInt[2] output_padding=[0, 0], SymInt groups=1, SymInt[2] "
        "dilation=[1, 1]) -> Tensor",
        conv_transpose>();
extern constexpr Operator kAtenConvTranspose3dInput =
    def<"aten::conv_transpose3d.input(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=[1, "
        "1, 1], SymInt[3] padding=[0, 0, 0], SymInt[3] output_padding=[0, 0, 0], SymInt groups=1, SymInt[3] "
        "dilation=[1, 1, 1]) -> Tensor",
        conv_transpose>();

}  // namespace taper

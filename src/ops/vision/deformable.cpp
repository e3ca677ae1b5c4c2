// torchvision's deformable convolution: it samples each window's moved taps, and multiplies those by the
// filters.
#include "ops/images/resampling.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

// The two pixels around each point along one axis. All are [2, points].
struct Neighbours {
  Value pixels;
  Value inside;
  Value weights;
};

Neighbours neighbours_of(Value at, SymInt size) {
  const Value is_upper = unsqueeze(iota(2), 1);
  const Value pixels = floor(at) + is_upper;
  const Value fraction = at - floor(at);
  const Value inside = (pixels >= 0) & (pixels < size);
  return {cast(where(inside, pixels, 0), DType::kInt64), inside | isnan(at),
          where(is_upper == 1, fraction, 1 - fraction)};
}

struct WindowAxis {
  SymInt stride;
  SymInt padding;
  SymInt dilation;
};

// [N, output height, output width, taps, C]
Value moved_windows(Value x, const Shape& window, Value offset, Maybe<Value> mask,
                    std::array<WindowAxis, 2> axes, SymInt groups) {
  // A point is one tap of one window, for one group of channels.
  const Shape points = {x.size(0), offset.size(2), offset.size(3), window[0], window[1], groups};
  const auto by_point = [&](Value planes) {
    return permute(unflatten(planes, 1, {groups, window[0], window[1]}), {0, 4, 5, 2, 3, 1});
  };
  const auto neighbours = [&](int64_t dim) {
    const auto [stride, padding, dilation] = axes[dim];
    require((stride > 0) & (dilation > 0) & (padding >= 0),
            "strides and dilations must be positive, and padding not negative");
    const SymInt slack = x.size(2 + dim) + 2 * padding - dilation * (window[dim] - 1) - 1;
    require((slack >= 0) & (slack / stride + 1 == points[1 + dim]),
            "the offsets {} do not fit the windows over {}", offset, x);
    const Value unmoved = along(iota(points[1 + dim]) * stride - padding, 1 + dim, 6) +
                          along(iota(window[dim]) * dilation, 3 + dim, 6);
    const Value moves = slice(offset, 1, dim, groups * product(window), 2);
    return neighbours_of(flatten(unmoved + by_point(moves)), x.size(2 + dim));
  };
  const Neighbours rows = neighbours(0);
  const Neighbours columns = neighbours(1);
  // The images count as one list, with an item for each pixel and group.
  const Value first = along(iota(x.size(0)) * (x.size(2) * x.size(3) * groups), 0, 6) + iota(groups);
  const Value taps = flatten(broadcast_to(first, points)) +
                     (unsqueeze(rows.pixels, 1) * x.size(3) + columns.pixels) * groups;
  Value weights = unsqueeze(rows.weights, 1) * columns.weights;
  if (mask) weights = weights * flatten(by_point(*mask));
  const auto by_corner = [](Value corners) { return transpose(flatten(corners, 0, 1), 0, 1); };
  const Value items = as_matrix(unflatten(move_dim(x, 1, -1), -1, {groups, x.size(1) / groups}));
  const Value samples = resample(
      items, 0, by_corner(where(unsqueeze(rows.inside, 1) & columns.inside, taps, -1)), by_corner(weights));
  return reshape(samples, {points[0], points[1], points[2], product(window), x.size(1)});
}

Value deform_conv2d(Value x, Value weight, Value offset, Value mask, Value bias, SymInt stride_h,
                    SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt dilation_w,
                    int64_t groups, int64_t offset_groups, bool use_mask) {
  for (const Value operand : {x, weight, offset}) {
    require_rank(operand, 4, 4);
    require_same_dtype(x, operand);
  }
  require_float(x);
  if (groups < 1 || offset_groups < 1) fail("there must be at least one group");
  const Shape window = weight.shape().slice(2);
  const SymInt filters = weight.size(0);
  require((weight.size(1) * groups == x.size(1)) & (filters % groups == 0) & (x.size(1) % offset_groups == 0),
          "{} and {} cannot be split into {} groups, with {} of offsets", x, weight, groups, offset_groups);
  const Shape planes = {x.size(0), offset_groups * product(window), offset.size(2), offset.size(3)};
  require_same_shape(offset.shape(), planes.with(1, planes[1] * 2));
  require_same_shape(bias.shape(), {filters});
  if (use_mask) require_same_shape(mask.shape(), planes);

  const DType wide = compute_type(x.dtype());
  const Value windows = moved_windows(
      cast(x, wide), window, cast(offset, wide), use_mask ? Maybe<Value>(cast(mask, wide)) : std::nullopt,
      {{{stride_h, pad_h, dilation_h}, {stride_w, pad_w, dilation_w}}}, offset_groups);
  weight = as_matrix(move_dim(cast(weight, wide), 1, -1), 1);
  bias = cast(bias, wide);
  if (groups == 1) return cast(move_dim(linear(flatten(windows, 3), weight, bias), -1, 1), x.dtype());
  const Value grouped =
      flatten(move_dim(unflatten(flatten(windows, 0, 2), 2, {groups, x.size(1) / groups}), 2, 0), 2);
  const Value sums =
      flatten(matmul(unflatten(weight, 0, {groups, filters / groups}), transpose(grouped, 1, 2)), 0, 1);
  return cast(transpose(unflatten(sums + unsqueeze(bias, 1), 1, windows.shape().slice(0, 3)), 0, 1),
              x.dtype());
}

}  // namespace

extern constexpr Operator kTorchvisionDeformConv2d =
    def<"torchvision::deform_conv2d(Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, "
        "SymInt stride_h, SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt dilation_w, "
        "SymInt groups, SymInt offset_groups, bool use_mask) -> Tensor",
        deform_conv2d>();

}  // namespace taper

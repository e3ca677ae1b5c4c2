// Max and average pooling over a fixed window.
#include "ops/images/pooling.h"

#include "graph/implement.h"
#include "kernels/images/pool.h"
#include "kernels/quantized/formats.h"
#include "ops/images/sliding.h"
#include "ops/ops.h"

namespace taper {
namespace {

// The dimensions of sliding_windows that run through a window.
Ints window_dims(const Sliding& sliding) {
  return identity_order(2 * sliding.size.size() + 2).slice(sliding.size.size() + 2);
}

Value max_of_windows(Value images, const Sliding& sliding) {
  return amax(sliding_windows(images, sliding, lowest_of(images.dtype())), window_dims(sliding));
}

Value sum_of_windows(Value images, const Sliding& sliding) {
  return sum(sliding_windows(images, sliding, 0), window_dims(sliding));
}

template <auto kReduce>
Value pool_parts(Value images, const Ints& size, const Ints& stride, const Ints& dilation,
                 const Ints& padding, const Shape& output) {
  return kReduce(images, {size, stride, dilation, padding, output});
}

template <auto kPool>
void pool_kernel(Context& context, Dense images, Extents size, Extents stride, Extents dilation,
                 Extents padding, Extents /*output*/, Dense out) {
  kPool(context, kernel_window(size, stride, dilation, padding), images, out);
}

}  // namespace

extern constexpr Operator kMaxPool =
    def<"taper::max_pool(Tensor x, int[] size, int[] stride, int[] dilation, int[] padding, SymInt[] output) "
        "-> Tensor",
        pool_parts<max_of_windows>>();
extern constexpr Kernel kMaxPoolFloat32 = impl<kMaxPool, pool_kernel<kernels::max_pool>>(DType::kFloat32);
extern constexpr Kernel kMaxPoolUInt8 =
    with_scratch(impl<kMaxPool, pool_kernel<kernels::max_pool_bytes>>(DType::kUInt8));

extern constexpr Operator kSumPool =
    def<"taper::sum_pool(Tensor x, int[] size, int[] stride, int[] dilation, int[] padding, SymInt[] output) "
        "-> Tensor",
        pool_parts<sum_of_windows>>();
extern constexpr Kernel kSumPoolFloat32 = impl<kSumPool, pool_kernel<kernels::sum_pool>>(DType::kFloat32);

namespace {

Value pool_images(const Operator& op, Value images, Sliding sliding) {
  const int64_t rank = sliding.size.size();
  if (rank == 1) add_height(images, sliding);
  const std::array<Arg, 6> args = {images,           sliding.size,    sliding.stride,
                                   sliding.dilation, sliding.padding, sliding.output};
  // In three dimensions there is only the decomposition.
  const Value pooled = (rank == 3 ? op.apply(args.data()) : call_boxed(op, args)).tensor();
  return rank == 1 ? drop_dim(pooled, 1) : pooled;
}

Sliding pool_sliding(Value images, const Ints& size, const Ints& stride, const Ints& padding,
                     const Ints& dilation, bool ceil_mode) {
  const int64_t rank = images.rank() - 2;
  Sliding sliding{per_dimension(size, rank, 1),
                  per_dimension(stride.empty() ? size : stride, rank, 1),
                  per_dimension(dilation, rank, 1),
                  per_dimension(padding, rank, 0),
                  {}};
  slide_over(images, sliding.padding, ceil_mode, sliding);
  return sliding;
}

template <int kRank>
Value max_pool(Value x, const Ints& size, const Ints& stride, const Ints& padding, const Ints& dilation,
               bool ceil_mode) {
  const Value images = to_images(x, kRank);
  return from_images(
      pool_images(kMaxPool, images, pool_sliding(images, size, stride, padding, dilation, ceil_mode)),
      x.rank());
}

template <int kRank>
std::array<Value, 2> max_pool_with_indices(Value x, const Ints& size, const Ints& stride, const Ints& padding,
                                           const Ints& dilation, bool ceil_mode) {
  const Value images = to_images(x, kRank);
  const Sliding sliding = pool_sliding(images, size, stride, padding, dilation, ceil_mode);
  const Value best = pool_images(kMaxPool, images, sliding);
  return {from_images(best, x.rank()), from_images(positions_of_maxima(images, best, sliding), x.rank())};
}

// How many elements each window averages: a product of one count for each dimension.
Value window_counts(Value images, const Sliding& sliding, bool count_padding) {
  Value counts = 1;
  for (int64_t dim = 0; dim < sliding.size.size(); ++dim) {
    const int64_t size = sliding.size[dim];
    const int64_t slack = count_padding ? sliding.padding[dim] : 0;
    const SymInt limit = images.size(1 + dim) + slack;
    const SymInt last_start = (sliding.output[dim] - 1) * sliding.stride[dim] - sliding.padding[dim];
    const Value starts =
        along(iota(sliding.output[dim]), 1 + dim, images.rank()) * sliding.stride[dim] - sliding.padding[dim];
    const bool all_whole = slack == sliding.padding[dim] && decided_true(last_start + size <= limit);
    counts = counts * (all_whole ? Value(size) : minimum(starts + size, limit) - maximum(starts, -slack));
  }
  return counts;
}

template <int kRank>
Value avg_pool(Value x, const Ints& size, const Ints& stride, const Ints& padding, bool ceil_mode,
               bool count_padding, Maybe<int64_t> divisor) {
  if (divisor == 0) fail("the divisor must not be zero");
  const Value images = to_images(x, kRank);
  const Sliding sliding = pool_sliding(images, size, stride, padding, {1}, ceil_mode);
  const Value sums = pool_images(kSumPool, images, sliding);
  const Value counts = divisor ? Value(*divisor) : window_counts(images, sliding, count_padding);
  return from_images(is_float(x.dtype()) ? sums / counts : trunc_div(sums, counts), x.rank());
}

Value avg_pool2d_backward(Value gradient, Value x, const Ints& size, const Ints& stride, const Ints& padding,
                          bool ceil_mode, bool count_padding, Maybe<int64_t> divisor) {
  require_same_shape(gradient.shape(),
                     avg_pool<2>(x, size, stride, padding, ceil_mode, count_padding, divisor).shape());
  const Value images = to_images(x, 2);
  const Sliding sliding = pool_sliding(images, size, stride, padding, {1}, ceil_mode);
  const Value shares =
      to_images(gradient, 2) / (divisor ? Value(*divisor) : window_counts(images, sliding, count_padding));
  const Value spread = unsqueeze(unsqueeze(shares, 3), 3);
  const Value windows =
      broadcast_to(spread, spread.shape().with(3, sliding.size[0]).with(4, sliding.size[1]));
  return from_images(overlap_add(windows, sliding, images.shape().slice(1, 3)), x.rank());
}

Value avg_pool1d(Value x, const Ints& size, const Ints& stride, const Ints& padding, bool ceil_mode,
                 bool count_padding) {
  return avg_pool<1>(x, size, stride, padding, ceil_mode, count_padding, {});
}

}  // namespace

Value positions_of_maxima(Value images, Value best, const Sliding& sliding) {
  const Shape plane = images.shape().with(0, 1).with(images.rank() - 1, 1);
  const Value positions = sliding_windows(reshape(iota(product(plane)), plane), sliding, INT64_MAX);
  const Value windows = sliding_windows(images, sliding, lowest_of(images.dtype()));
  return position_of_maximum(windows, with_trailing_dims(best, windows.rank()), positions,
                             window_dims(sliding));
}

Value position_of_maximum(Value windows, Value best, Value positions, const Ints& dims) {
  const Value first = amin(where(windows == best, positions, INT64_MAX), dims);
  const Value last_nan = amax(where(isnan(windows), positions, -1), dims);
  return where(last_nan >= 0, last_nan, first);
}

extern constexpr Operator kAtenMaxPool1d =
    def<"aten::max_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, int[1] "
        "dilation=1, bool ceil_mode=False) -> Tensor",
        max_pool<1>>();
extern constexpr Operator kAtenMaxPool1dWithIndices =
    def<"aten::max_pool1d_with_indices(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, "
        "int[1] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)",
        max_pool_with_indices<1>>();
extern constexpr Operator kAtenAvgPool1d =
    def<"aten::avg_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, bool "
        "ceil_mode=False, bool count_include_pad=True) -> Tensor",
        avg_pool1d>();
extern constexpr Operator kAtenMaxPool2d =
    def<"aten::max_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] "
        "dilation=1, bool ceil_mode=False) -> Tensor",
        max_pool<2>>();
extern constexpr Operator kAtenMaxPool2dWithIndices =
    def<"aten::max_pool2d_with_indices(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, "
        "int[2] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)",
        max_pool_with_indices<2>>();
extern constexpr Operator kAtenAvgPool2d =
    def<"aten::avg_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool "
        "ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor",
        avg_pool<2>>();
extern constexpr Operator kAtenAvgPool2dBackward = def<
    "aten::avg_pool2d_backward(Tensor grad_output, Tensor self, int[2] kernel_size, int[2] stride, int[2] "
    "padding, bool ceil_mode, bool count_include_pad, int? divisor_override) -> Tensor",
    avg_pool2d_backward>();
extern constexpr Operator kAtenMaxPool3d =
    def<"aten::max_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] "
        "dilation=1, bool ceil_mode=False) -> Tensor",
        max_pool<3>>();
extern constexpr Operator kAtenMaxPool3dWithIndices =
    def<"aten::max_pool3d_with_indices(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, "
        "int[3] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)",
        max_pool_with_indices<3>>();
extern constexpr Operator kAtenAvgPool3d =
    def<"aten::avg_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool "
        "ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor",
        avg_pool<3>>();

}  // namespace taper

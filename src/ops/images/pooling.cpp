// Max and average pooling over a fixed window.
#include "ops/images/pooling.h"

#include "graph/implement.h"
#include "graph/sharding.h"
#include "kernels/images/maxima.h"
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

TensorType maxima_type(Value volumes, Value planes, Value rows, Value columns) {
  require_rank(volumes, 5, 5);
  for (const Value taps : {planes, rows, columns}) {
    require_rank(taps, 2, 2);
    if (taps.dtype() != DType::kInt64) fail("taps must be int64, not {}", taps.dtype());
  }
  return {DType::kInt64, {volumes.size(0), planes.size(0), rows.size(0), columns.size(0), volumes.size(4)}};
}

template <class T>
Status maxima_kernel(Context& context, Dense volumes, Dense planes, Dense rows, Dense columns, Dense out) {
  return kernels::locate_maxima<T>(context, volumes, {planes, rows, columns}, out);
}

shard::Split maxima_split(const shard::Cut& cut) {
  if ((cut.dim != 0 && cut.dim != 4) || (cut.port != 0 && cut.port != 4)) return {};
  return {cut.through(0, cut.dim), {}, {}, {}, cut.through(4, cut.dim)};
}

}  // namespace

extern constexpr Operator kLocateMaxima =
    def<"taper::locate_maxima(Tensor volumes, Tensor planes, Tensor rows, Tensor columns) -> Tensor",
        maxima_type>();
extern constexpr Kernel kLocateMaximaFloat32 = impl<kLocateMaxima, maxima_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kLocateMaximaFloat64 = impl<kLocateMaxima, maxima_kernel<double>>(DType::kFloat64);
extern constexpr Kernel kLocateMaximaInt64 = impl<kLocateMaxima, maxima_kernel<int64_t>>(DType::kInt64);
extern constexpr ShardingRule kLocateMaximaSharding = sharding(kLocateMaxima, maxima_split);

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
  const bool flat = sliding.size.size() == 1;
  if (flat) add_height(images, sliding);
  const Value pooled =
      call(op, {images, sliding.size, sliding.stride, sliding.dilation, sliding.padding, sliding.output});
  return flat ? drop_dim(pooled, 1) : pooled;
}

// Volumes are pooled plane by plane, and then across the planes.
template <int kRank>
Value pool(const Operator& op, Value images, const Sliding& sliding) {
  if constexpr (kRank < 3) return pool_images(op, images, sliding);
  const Value planes = pool_images(op, flatten(images, 0, 1), sliding.dims(1, 3));
  const Value columns = flatten(unflatten(planes, 0, images.shape().slice(0, 2)), 2, 3);
  const Sliding down = {{sliding.size[0], 1},
                        {sliding.stride[0], 1},
                        {sliding.dilation[0], 1},
                        {sliding.padding[0], 0},
                        {sliding.output[0], columns.size(2)}};
  return unflatten(pool_images(op, columns, down), 2, sliding.output.slice(1));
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
      pool<kRank>(kMaxPool, images, pool_sliding(images, size, stride, padding, dilation, ceil_mode)),
      x.rank());
}

template <int kRank>
std::array<Value, 2> max_pool_with_indices(Value x, const Ints& size, const Ints& stride, const Ints& padding,
                                           const Ints& dilation, bool ceil_mode) {
  const Value images = to_images(x, kRank);
  const Sliding sliding = pool_sliding(images, size, stride, padding, dilation, ceil_mode);
  const Value best = pool<kRank>(kMaxPool, images, sliding);
  return {from_images(best, x.rank()), from_images(locate_maxima(images, sliding), x.rank())};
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
  const Value sums = pool<kRank>(kSumPool, images, sliding);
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

Value locate_maxima(Value images, Values taps) {
  std::array<Arg, 4> args;
  const int64_t missing = 3 - std::ssize(taps);
  require_rank(images, 5 - missing, 5 - missing);
  if (missing < 0) fail("{} has too many dimensions to pool", images);
  for (int64_t dim = 0; dim < 3; ++dim) {
    if (dim < missing) images = unsqueeze(images, 1);
    args[1 + dim] = dim < missing ? full({1, 1}, 0, DType::kInt64) : taps[dim - missing];
  }
  args[0] = images;
  return flatten(call_boxed(kLocateMaxima, args).tensor(), 0, missing);
}

Value locate_maxima(Value images, const Sliding& sliding) {
  std::vector<Value> taps(sliding.size.size());
  for (int64_t dim = 0; dim < std::ssize(taps); ++dim) {
    taps[dim] = unsqueeze(iota(sliding.output[dim]) * sliding.stride[dim] - sliding.padding[dim], 1) +
                iota(sliding.size[dim]) * sliding.dilation[dim];
  }
  return locate_maxima(images, taps);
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

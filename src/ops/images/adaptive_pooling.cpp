// Pooling to a given size, over windows that need not be alike.
#include "ops/images/pooling.h"
#include "ops/images/resampling.h"
#include "ops/images/sliding.h"
#include "ops/ops.h"

namespace taper {
namespace {

// Window i spans [floor(i * size / count), ceil((i + 1) * size / count)).
struct AdaptiveWindows {
  Value positions;  // [count, longest], where a short window ends with -1
  Value lengths;    // [count]
};

AdaptiveWindows adaptive_windows(SymInt size, SymInt count) {
  const SymInt divisor = symbolic_max(count, 1);
  const Value scaled = unsqueeze(iota(count), 1) * size;
  const Value start = trunc_div(scaled, divisor);
  const Value end = trunc_div(scaled + (size + divisor - 1), divisor);
  const Value positions = start + iota(size / divisor + (known(size % divisor == 0) ? 0 : 2));
  return {where(positions < end, positions, -1), flatten(end - start)};
}

Value sum_at(Value x, int64_t dim, Value positions) {
  return resample(x, dim, positions, full_like(positions, 1));
}

// `dim` is negative.
Value adaptive_average(Value x, int64_t dim, SymInt count) {
  const SymInt size = x.size(dim);
  if (known(size == count)) return x;
  if (known(count > 0) && known(size % count == 0))
    return mean(unflatten(x, dim, {count, size / count}), {dim});
  const auto [positions, lengths] = adaptive_windows(size, count);
  return sum_at(x, dim, positions) / with_trailing_dims(lengths, -dim);
}

Value adaptive_avg_pool(Value x, const Shape& output) {
  require_rank(x, output.size() + (product(output).is(1) ? 0 : 1), kMaxRank);
  if (product(output).is(1)) return mean(x, identity_order(x.rank()).slice(x.rank() - output.size()), true);
  for (int64_t dim = -output.size(); dim < 0; ++dim)
    x = adaptive_average(x, dim, output[output.size() + dim]);
  return x;
}

Value adaptive_avg_pool2d_backward(Value gradient, Value x) {
  require_rank(x, 3, 4);
  // The windows that hold a pixel are those of pooling the other way.
  for (const int64_t dim : {-1, -2}) {
    const Value lengths = adaptive_windows(x.size(dim), gradient.size(dim)).lengths;
    gradient = sum_at(gradient / with_trailing_dims(lengths, -dim), dim,
                      adaptive_windows(gradient.size(dim), x.size(dim)).positions);
  }
  return gradient;
}

// `positions` is [..., outputs, window], and counts through the last `output.size()` dimensions of `x`.
// PyTorch picks the first of equal maxima, but the last NaN.
std::array<Value, 2> maxima_among(Value x, Value positions, const Shape& output) {
  const Value planes = flatten(x, -output.size());
  while (positions.rank() <= planes.rank()) positions = unsqueeze(positions, 0);
  const Value windows =
      unflatten(gather(planes, -1, flatten(positions, -2)), -1, {positions.size(-2), positions.size(-1)});
  const Value first = amin(where(windows == amax(windows, {-1}, true), positions, INT64_MAX), {-1});
  const Value last_nan = amax(where(isnan(windows), positions, -1), {-1});
  const Value chosen = where(last_nan >= 0, last_nan, first);
  return {unflatten(gather(planes, -1, chosen), -1, output), unflatten(chosen, -1, output)};
}

// Combines the windows so far with those along one more dimension. Each is [..., outputs, window].
Value nest_windows(Value outer, Value inner, SymInt inner_size) {
  if (!outer.defined()) return inner;
  const Value both = unsqueeze(unsqueeze(outer, -2), -1) * inner_size + unsqueeze(unsqueeze(inner, -3), -2);
  return flatten(flatten(both, -2), -3, -2);
}

std::array<Value, 2> adaptive_max_pool(Value x, const Shape& output) {
  if (output.empty()) fail("there is no output size");
  const Value images = to_images(x, output.size());
  std::vector<Value> taps(output.size());
  for (int64_t at = 0; at < output.size(); ++at)
    taps[at] = adaptive_windows(images.size(1 + at), output[at]).positions;
  const Value chosen = locate_maxima(images, taps);
  const Value best = reshape(gather(flatten(images, 1, -2), 1, flatten(chosen, 1, -2)), chosen.shape());
  return {from_images(best, x.rank()), from_images(chosen, x.rank())};
}

// Each channel's windows are shifted by its own random number, one for each dimension.
template <int kRank>
std::array<Value, 2> fractional_max_pool(Value x, const Ints& window, const Shape& output, Value samples) {
  require_rank(x, kRank + 1, kRank + 2);
  if (output.size() != kRank) fail("{} must be {} sizes", output, kRank);
  const Ints sizes = per_dimension(window, kRank, 1);
  samples = x.rank() == kRank + 1 ? select(samples, 0, 0) : slice(samples, 0, 0, x.size(0));
  Value positions;
  for (int64_t at = 0; at < kRank; ++at) {
    const SymInt size = x.size(at - kRank);
    const SymInt room = size - sizes[at];
    require(output[at] - 1 <= room, "{} windows of {} do not fit in {}", output, sizes, x);
    // In two dimensions, the width's number comes first.
    const Value sample = slice(samples, -1, kRank == 2 ? 1 - at : at, 1);
    const Value spacing = rounded(scalar(room, x.dtype()) / symbolic_max(output[at] - 1, 1));
    const auto start_of = [&](Value shifted) { return cast(rounded(shifted * spacing), DType::kInt64); };
    const Value steps = iota(output[at]);
    const Value starts =
        where(steps == output[at] - 1, room, start_of(rounded(steps + sample)) - start_of(sample));
    positions = nest_windows(positions, unsqueeze(starts, -1) + iota(sizes[at]), size);
  }
  return maxima_among(x, positions, output);
}

}  // namespace

extern constexpr Operator kAtenAdaptiveAvgPool1d =
    def<"aten::adaptive_avg_pool1d(Tensor self, int[1] output_size) -> Tensor", adaptive_avg_pool>();
extern constexpr Operator kAtenAdaptiveAvgPool2d =
    def<"aten::adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor", adaptive_avg_pool>();
extern constexpr Operator kAtenCoreAdaptiveAvgPool2d =
    def<"aten::_adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor", adaptive_avg_pool>();
extern constexpr Operator kAtenCoreAdaptiveAvgPool2dBackward =
    def<"aten::_adaptive_avg_pool2d_backward(Tensor grad_output, Tensor self) -> Tensor",
        adaptive_avg_pool2d_backward>();
extern constexpr Operator kAtenAdaptiveAvgPool3d =
    def<"aten::adaptive_avg_pool3d(Tensor self, SymInt[3] output_size) -> Tensor", adaptive_avg_pool>();
extern constexpr Operator kAtenCoreAdaptiveAvgPool3d =
    def<"aten::_adaptive_avg_pool3d(Tensor self, SymInt[3] output_size) -> Tensor", adaptive_avg_pool>();
extern constexpr Operator kAtenAdaptiveMaxPool1d =
    def<"aten::adaptive_max_pool1d(Tensor self, int[1] output_size) -> (Tensor, Tensor)",
        adaptive_max_pool>();
extern constexpr Operator kAtenAdaptiveMaxPool2d =
    def<"aten::adaptive_max_pool2d(Tensor self, int[2] output_size) -> (Tensor, Tensor)",
        adaptive_max_pool>();
extern constexpr Operator kAtenAdaptiveMaxPool3d =
    def<"aten::adaptive_max_pool3d(Tensor self, int[3] output_size) -> (Tensor, Tensor)",
        adaptive_max_pool>();
extern constexpr Operator kAtenFractionalMaxPool2d =
    def<"aten::fractional_max_pool2d(Tensor self, int[2] kernel_size, int[2] output_size, Tensor "
        "random_samples) -> (Tensor, Tensor)",
        fractional_max_pool<2>>();
extern constexpr Operator kAtenFractionalMaxPool3d =
    def<"aten::fractional_max_pool3d(Tensor self, int[3] kernel_size, int[3] output_size, Tensor "
        "random_samples) -> (Tensor, Tensor)",
        fractional_max_pool<3>>();

}  // namespace taper

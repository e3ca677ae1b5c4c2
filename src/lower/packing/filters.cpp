// Which format a convolution's float32 filters get. The answer does not depend on the CPU.
#include "kernels/images/sliding.h"
#include "kernels/tasks.h"
#include "lower/packing/packed.h"
#include "ops/images/convolution.h"

namespace taper {
namespace {

// With 0 taps, any window will do.
bool is_depthwise(const Node& node, int64_t taps) {
  const kernels::WeightShape shape = weight_shape(node);
  return shape.groups == shape.in_channels && shape.groups == shape.out_channels &&
         (taps == 0 || taps == unrolled_taps(shape.window));
}

template <const WeightFormat& kFormat, int64_t kTaps>
constexpr Rewrite depthwise() {
  return rewrite(
      Entry::Kind::kSpecialPath, kConv,
      [](const Node& node) { return is_depthwise(node, kTaps) ? in_format(kFormat, node) : Arg(); },
      kDepthwisePriority + kTaps);
}

Arg convolve_by_large_tiles(const Node& node) {
  return !node.sensitive && suits_winograd(node) ? in_format(kernels::kLargeWinogradFilters, node) : Arg();
}

Arg convolve_by_small_tiles(const Node& node) {
  return suits_winograd(node) ? in_format(kernels::kSmallWinogradFilters, node) : Arg();
}

// Each tap's sums are added to the others', which only a deep product repays.
Arg convolve_tapwise(const Node& node) {
  constexpr int64_t kShallowest = 64;
  constexpr int64_t kMostTaps = 49;
  const kernels::WeightShape shape = weight_shape(node);
  const kernels::Window& window = shape.window;
  if (shape.groups != 1 || shape.in_channels < kShallowest || window.size[0] * window.size[1] > kMostTaps)
    return {};
  double inside = 1;  // the share of the taps, if the far padding is like the near one
  for (int dim = 0; dim < 2; ++dim) {
    const double reach = static_cast<double>(node.result().size(1 + dim).estimate() * window.stride[dim]);
    double lost = 0;
    for (int64_t tap = 0; tap < window.size[dim]; ++tap)
      lost +=
          std::clamp(static_cast<double>(window.padding[dim] - tap * window.dilation[dim]) / reach, 0.0, 1.0);
    inside *= 1 - 2 * lost / static_cast<double>(window.size[dim]);
  }
  return inside < 0.85 ? in_format(kernels::kTapwiseFilters, node) : Arg();
}

}  // namespace

bool suits_winograd(const Node& conv) {
  const kernels::WeightShape shape = weight_shape(conv);
  const kernels::Window& window = shape.window;
  for (int dim = 0; dim < 2; ++dim) {
    if (window.size[dim] != 3 || window.stride[dim] != 1 || window.dilation[dim] != 1) return false;
  }
  // The weights grow, so on small images reading them takes longer than the multiplies saved.
  return shape.groups == 1 && product(conv.args[kOutputArg].shape()).estimate() >= 100 &&
         shape.in_channels > 0 && shape.in_channels % kernels::kLineFloats == 0 &&
         shape.out_channels % kernels::kLineFloats == 0;
}

extern constexpr Rewrite kConvDepthwise = depthwise<kernels::kDepthwiseFilters, 0>();
extern constexpr Rewrite kConvDepthwiseThrees = depthwise<kernels::kDepthwiseThrees, 3>();
extern constexpr Rewrite kConvDepthwiseFives = depthwise<kernels::kDepthwiseFives, 5>();
extern constexpr Rewrite kConvDepthwiseSevens = depthwise<kernels::kDepthwiseSevens, 7>();
extern constexpr Rewrite kConvWinograd = rewrite(Entry::Kind::kSpecialPath, kConv, convolve_by_large_tiles,
                                                 kLargeWinogradPriority, Rewrite::When::kUnlessExact);
extern constexpr Rewrite kConvSmallWinograd =
    rewrite(Entry::Kind::kSpecialPath, kConv, convolve_by_small_tiles, kSmallWinogradPriority,
            Rewrite::When::kUnlessExact);
extern constexpr Rewrite kConvTapwise = rewrite(Entry::Kind::kSpecialPath, kConv, convolve_tapwise,
                                                kTapwisePriority, Rewrite::When::kUnlessExact);
extern constexpr Rewrite kConvDirect = rewrite(
    Entry::Kind::kPacking, kConv, [](const Node& node) { return in_format(kernels::kDirectFilters, node); });

}  // namespace taper

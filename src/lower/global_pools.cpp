// The mean of each channel of a convolution's result is one step, and needs neither the general reduction nor
// a chain.
#include "graph/implement.h"
#include "graph/layout.h"
#include "kernels/reductions/reduce.h"
#include "lower/packing/packed.h"
#include "ops/layout/views.h"
#include "ops/ops.h"

namespace taper {
namespace {

TensorType channel_means_type(Value images, Value /*divisor*/) {
  return {DType::kFloat32, {images.size(0), images.size(2)}};
}

void channel_means_kernel(Context& context, Dense images, Strided divisor, Dense out) {
  kernels::channel_means(context, images, *divisor.as<float>(), out);
}

}  // namespace

extern constexpr Operator kChannelMeans =
    def<"taper::channel_means(Tensor images, Tensor divisor) -> Tensor", channel_means_type>();
extern constexpr Kernel kChannelMeansFloat32 = impl<kChannelMeans, channel_means_kernel>(DType::kFloat32);

namespace {

// Threads share out images and channels, so a few large images are left to the general reduction.
Arg fuse_global_pool(const Node& node) {
  constexpr int64_t kFewestChannels = 16;
  constexpr int64_t kMostPixels = 1 << 14;
  Value sums = node.operand(0);
  while (sums->uses == 1 && sums.node().op == &kReshape) sums = sums.node().operand(0);
  const Value divisor = view_source(node.operand(1)).root;
  if (sums->uses != 1 || sums.node().op != &kSum || divisor.rank() != 0) return {};
  const Value x = sums.node().operand(0);
  const Ints dims = sums.node().args[1].integers();
  if (x.rank() != 4 || dims.size() != 2 || dims[0] + dims[1] != 5) return {};
  const SymInt pixels = x.size(2) * x.size(3);
  const auto [root, layout] = view_source(x);
  if (root.node().op != &kPackedProduct || !layout.strides[1].is(1) ||
      x.size(1).estimate() < kFewestChannels || pixels.estimate() > kMostPixels)
    return {};
  const Value images = reshape(permute(x, {0, 2, 3, 1}), {x.size(0), pixels, x.size(1)});
  return reshape(call(kChannelMeans, {images, divisor}), node.result().shape());
}

}  // namespace

extern constexpr Rewrite kFuseGlobalPool = rewrite(Entry::Kind::kFusion, kDiv, fuse_global_pool);

}  // namespace taper

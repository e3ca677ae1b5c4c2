// Gradients of pooling regions of interest. As in torchvision, the boxes get none.
#include "ops/vision/regions.h"

#include "grad/rule.h"
#include "graph/implement.h"
#include "kernels/vision/bins.h"
#include "ops/ops.h"

namespace taper {

extern const Operator kSpreadBins;

namespace {

TensorType spread_type(Value x, Value /*gradient*/, Value /*images*/, Value /*rows*/, Value /*columns*/,
                       bool /*by_position*/) {
  return x.type();
}

template <class T>
void spread_kernel(Context& context, Strided /*x*/, Strided gradient, Dense images, Dense rows, Dense columns,
                   bool by_position, Strided out) {
  kernels::bin_means_gradient<T>(context, gradient, {images, rows, columns}, by_position, out);
}

TensorType unpooled_bins_type(Value x, Value /*gradient*/, Value /*images*/, Value /*rows*/,
                              Value /*columns*/) {
  return x.type();
}

template <class T>
void unpool_bins_kernel(Context& context, Strided x, Strided gradient, Dense images, Dense rows,
                        Dense columns, Dense out) {
  kernels::bin_maxima_gradient<T>(context, x, gradient, {images, rows, columns}, out);
}

// torchvision's forward pass leaves out the image's last row and column, but its backward pass does not.
void ps_roi_pool_gradient(const Backward& b) {
  const Value x = cast(b.operand(), compute_type(b.operand().dtype()));
  const auto [images, rows, columns] =
      whole_pixel_samples(b.operand(), b.operand(1), b.arg(2).number(), b.arg(3).size(), b.arg(4).size(), 0);
  b.give(0, call(kSpreadBins, {x, cast(b.gradient(), x.dtype()), images, rows, columns, true}));
}

}  // namespace

extern constexpr Operator kSpreadBins =
    def<"taper::bin_means_gradient(Tensor x, Tensor gradient, Tensor images, Tensor rows, Tensor columns, "
        "bool by_position) -> Tensor",
        spread_type>();
extern constexpr Kernel kSpreadBinsFloat32 =
    with_scratch(impl<kSpreadBins, spread_kernel<float>>(DType::kFloat32));
extern constexpr Kernel kSpreadBinsFloat64 =
    with_scratch(impl<kSpreadBins, spread_kernel<double>>(DType::kFloat64));

extern constexpr Operator kUnpoolBins =
    def<"taper::bin_maxima_gradient(Tensor x, Tensor gradient, Tensor images, Tensor rows, Tensor columns) "
        "-> Tensor",
        unpooled_bins_type>();
extern constexpr Kernel kUnpoolBinsFloat32 = impl<kUnpoolBins, unpool_bins_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kUnpoolBinsFloat64 = impl<kUnpoolBins, unpool_bins_kernel<double>>(DType::kFloat64);

extern constexpr Gradient kBinMeansGradient = rule(kBinMeans, [](const Backward& b) {
  b.give(0, call(kSpreadBins, {b.operand(), b.gradient(), b.arg(1), b.arg(2), b.arg(3), b.arg(4)}));
});
extern constexpr Gradient kBinMaximaGradient = rule(kBinMaxima, [](const Backward& b) {
  b.give(0, call(kUnpoolBins, {b.operand(), b.gradient(), b.arg(1), b.arg(2), b.arg(3)}));
});
extern constexpr Gradient kTorchvisionPsRoiPoolGradient = rule(kTorchvisionPsRoiPool, ps_roi_pool_gradient);

}  // namespace taper

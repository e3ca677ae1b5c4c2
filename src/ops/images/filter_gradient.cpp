// The gradient of a convolution's filters.
#include "graph/implement.h"
#include "kernels/images/conv_gradient.h"
#include "ops/images/convolution.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

// Each window of `images`, weighted by its pixel of `gradient`, summed over all the windows.
Value correlate(Value images, Value gradient, const Ints& size, const Ints& stride, const Ints& dilation,
                const Ints& padding, int64_t groups) {
  const Shape output = gradient.shape().slice(1, gradient.rank() - 1);
  const SymInt pixels = gradient.size(0) * product(output);
  const Value windows = sliding_windows(images, {size, stride, dilation, padding, output}, 0);
  const SymInt depth = product(windows.shape().slice(gradient.rank() - 1)) / groups;
  const Value weights = reshape(gradient, {pixels, groups, gradient.size(-1) / groups});
  const Value sums =
      matmul(permute(weights, {1, 2, 0}), transpose(reshape(windows, {pixels, groups, depth}), 0, 1));
  return transpose(flatten(sums, 0, 1), 0, 1);
}

template <class T>
void filter_gradient_kernel(Context& context, Dense x, Dense gradient, Extents size, Extents stride,
                            Extents dilation, Extents padding, int64_t groups, Dense out) {
  kernels::filter_gradient<T>(context, kernel_window(size, stride, dilation, padding), groups, x, gradient,
                              out);
}

}  // namespace

// In two dimensions. The result is [in_channels / groups * taps, out_channels].
extern constexpr Operator kFilterGradient =
    def<"taper::filter_gradient(Tensor x, Tensor gradient, int[] size, int[] stride, int[] dilation, int[] "
        "padding, int groups) -> Tensor",
        correlate>();
extern constexpr Kernel kFilterGradientFloat32 =
    with_scratch(impl<kFilterGradient, filter_gradient_kernel<float>>(DType::kFloat32));
extern constexpr Kernel kFilterGradientFloat64 =
    with_scratch(impl<kFilterGradient, filter_gradient_kernel<double>>(DType::kFloat64));

Value filter_gradient(Value images, Value gradient, const Sliding& sliding, int64_t groups) {
  const auto& [size, stride, dilation, padding, output] = sliding;
  return transpose(size.size() == 2
                       ? call(kFilterGradient, {images, gradient, size, stride, dilation, padding, groups})
                       : correlate(images, gradient, size, stride, dilation, padding, groups),
                   0, 1);
}

}  // namespace taper

// What the tests of GEMM, convolution, pooling, attention and recurrent layers share.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/products/epilogue.h"
#include "kernels/products/gemm.h"
#include "kernels/support.h"

namespace taper::kernels {

// Calls kernel(context, out) on one thread and on three, and expects the same bits, close to `expected`.
template <class Kernel>
void expect_result(const Shape& shape, const std::vector<double>& expected, double tolerance,
                   const Kernel& kernel) {
  const Tensor alone = Random(1).tensor(shape);
  const Tensor shared = Random(2).tensor(shape);
  Context one_thread;
  Context threads(three_threads());
  kernel(one_thread, view_of(alone));
  kernel(threads, view_of(shared));
  EXPECT_TRUE(all_close(elements(alone), expected, std::min(tolerance, 1e-5), tolerance));
  EXPECT_TRUE(bytes_of(alone) == bytes_of(shared)) << "the threads changed the result";
}

inline float* floats_of(const Tensor& tensor) { return view_of(tensor).as<float>(); }

// A random choice of steps, for results of this shape with the channels last.
class RandomEpilogue {
 public:
  RandomEpilogue(Random& random, const Shape& shape)
      : channels_(shape.back()), bias_(random.tensor({shape.back()})), residual_(random.tensor(shape)) {
    if (random.pick({true, false})) steps_.bias = floats_of(bias_);
    if (random.pick({true, false})) steps_.residual = floats_of(residual_);
    if (random.pick({true, false, false})) steps_.min = -0.5F;
    if (random.pick({true, false, false})) steps_.max = 2;
    steps_.hardswish = random.pick({true, false, false});
  }

  const Epilogue& steps() const { return steps_; }

  std::vector<double> applied_to(std::vector<double> sums) const {
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      double& y = sums[i];
      if (steps_.bias != nullptr) y += steps_.bias[i % channels_];
      if (steps_.residual != nullptr) y += steps_.residual[i];
      y = std::clamp<double>(y, steps_.min, steps_.max);
      if (steps_.hardswish) y *= std::clamp(y + 3, 0.0, 6.0) / 6;
    }
    return sums;
  }

 private:
  int64_t channels_;
  Tensor bias_;
  Tensor residual_;
  Epilogue steps_;
};

// Packs each matrix of `weights`, [count, columns, depth], one after another.
inline float* pack_each(const Tensor& weights, Memory& memory) {
  const View all = view_of(weights);
  const int64_t size = packed_matrix_size(all.size(1), all.size(2));
  auto* packed =
      reinterpret_cast<float*>(memory.reserve(all.size(0) * size * static_cast<int64_t>(sizeof(float))));
  Context context(three_threads());
  for (int64_t i = 0; i < all.size(0); ++i) {
    auto* matrix = reinterpret_cast<std::byte*>(all.as<float>() + (size > 0 ? i * all.stride(0) : 0));
    pack_matrix(context, {matrix, all.shape + 1, all.strides + 1, 2}, packed + i * size);
  }
  return packed;
}

inline double dot_product(const float* a, const float* b, int64_t count, int64_t b_stride = 1) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += static_cast<double>(a[i]) * b[i * b_stride];
  return sum;
}

}  // namespace taper::kernels

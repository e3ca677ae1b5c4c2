// What the tests of GEMM, convolution, pooling, attention and recurrent layers share.
#pragma once

#include <algorithm>
#include <vector>

#include "core/half.h"
#include "kernels/elementwise/float_loops.h"
#include "kernels/plain_unit.h"
#include "kernels/products/gemm.h"
#include "kernels/products/half_tiles.h"
#include "kernels/support.h"
#include "runtime/host_cpu.h"

namespace taper::kernels {

// Calls kernel(context, out) on one thread and on three, and expects the same bits, close to `expected`.
template <class Kernel>
void expect_result(const Shape& shape, const std::vector<double>& expected, double tolerance,
                   const Kernel& kernel) {
  const Tensor alone = Random(1).tensor(shape);
  const Tensor shared = Random(2).tensor(shape);
  HeapContext one_thread;
  HeapContext threads(three_threads());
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
      : channels_(shape.back()),
        min_(random.pick({-0.5F, -kInf, -kInf})),
        max_(random.pick({2.0F, kInf, kInf})),
        activates_(random.pick({true, false, false})) {
    for (int64_t left = random.integer(0, kMaxTerms); left > 0; --left) {
      const bool is_residual = random.pick({true, false, false});
      operands_.push_back(random.tensor(is_residual ? shape : Shape{channels_}));
      terms_.push_back({floats_of(operands_.back()), is_residual ? channels_ : 0,
                        !is_residual && random.pick({true, false})});
    }
  }

  Epilogue steps() const { return {terms_, min_, max_, activates_ ? &hardswish_loop[host_cpu()] : nullptr}; }

  std::vector<double> applied_to(std::vector<double> sums) const {
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      double& y = sums[i];
      for (const Term& term : terms_) {
        const double operand = term.data[term.stride == 0 ? i % channels_ : i];
        y = term.multiplies ? y * operand : y + operand;
      }
      y = std::clamp<double>(y, min_, max_);
      if (activates_) y *= std::clamp(y + 3, 0.0, 6.0) / 6;
    }
    return sums;
  }

 private:
  int64_t channels_;
  float min_;
  float max_;
  bool activates_;
  std::vector<Tensor> operands_;
  std::vector<Term> terms_;
};

// Packs each matrix of `weights`, [count, columns, depth], one after another.
inline float* pack_each(const Tensor& weights, Memory& memory) {
  const View all = view_of(weights);
  const WeightShape shape = {all.size(2), all.size(1)};
  const int64_t size = kFloatMatrix.packed_size(shape);
  auto* packed =
      reinterpret_cast<float*>(memory.reserve(all.size(0) * size * static_cast<int64_t>(sizeof(float))));
  HeapContext context(three_threads());
  for (int64_t i = 0; i < all.size(0); ++i) {
    auto* matrix = reinterpret_cast<std::byte*>(all.as<float>() + (size > 0 ? i * all.stride(0) : 0));
    kFloatMatrix.pack(context, shape, {matrix, all.shape + 1, all.strides + 1, 2}, packed + i * size);
  }
  return packed;
}

inline void round_to_half(const Tensor& contiguous, DType dtype) {
  for (float& x : std::span(floats_of(contiguous), contiguous.numel()))
    x = dtype == DType::kFloat16 ? from_float16(to_float16(x)) : from_bfloat16(to_bfloat16(x));
}

// Calls body() as this CPU multiplies by bfloat16, as one with dot products does, and as one with a matrix
// unit.
template <class Body>
void in_each_bfloat16_way(const Body& body) {
  for (const std::string_view way : {"dots", "unit", "native"}) {
    SCOPED_TRACE(way);
    host_cpu().emulates_bfloat16_dots = way == "dots";
    host_cpu().emulated_unit = way == "unit" ? &kPlainUnit : nullptr;
    body();
  }
}

// Packs `weights` on three threads, and expects what running them gives.
inline void expect_layer(const WeightFormat& offered, const WeightShape& shape, const Tensor& x,
                         const Tensor& weights, const Epilogue& epilogue, const Shape& output,
                         const std::vector<double>& expected, double tolerance,
                         DType stored = DType::kFloat32) {
  const WeightFormat& format = offered.on(host_cpu(), shape);
  EXPECT_GE(offered.packed_size(shape), format.packed_size(shape));
  Tensor packed = Tensor::empty(DType::kFloat32, Shape{format.packed_size(shape)});
  HeapContext threads(three_threads());
  format.pack(threads, shape, view_of(weights), floats_of(packed));
  if (stored != DType::kFloat32) {
    const Tensor halves = Tensor::empty(stored, Shape{packed.numel()});
    std::ranges::transform(elements(packed), view_of(halves).as<uint16_t>(),
                           stored == DType::kFloat16 ? to_float16 : to_bfloat16);
    packed = halves;
  }
  expect_result(output, expected, tolerance, [&](Context& context, const View& out) {
    format.run(context, {shape, view_of(x), view_of(packed), view_of(weights), epilogue, out});
  });
}

inline double dot_product(const float* a, const float* b, int64_t count, int64_t b_stride = 1) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += static_cast<double>(a[i]) * b[i * b_stride];
  return sum;
}

}  // namespace taper::kernels

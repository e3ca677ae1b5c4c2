// What the kernels' tests share: SIMD levels, threads, and seeded tensors in awkward layouts.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <random>
#include <vector>

#include "core/context.h"
#include "core/view.h"
#include "runtime/heap_context.h"
#include "runtime/host_cpu.h"
#include "taper/tensor.h"

namespace taper::kernels {

using Shape = std::vector<int64_t>;

inline constexpr float kInf = std::numeric_limits<float>::infinity();
inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

// Calls body() at each level that this CPU has, and names the level in any failure.
template <class Body>
void for_each_simd_level(const Body& body) {
  const CpuFeatures before = host_cpu().features();
  for (const SimdLevel* level : kCompiledLevels) {
    limit_cpu_features(level->needs | level->extras);
    if (&host_cpu().level() != level) continue;
    SCOPED_TRACE(level->name);
    body();
  }
  limit_cpu_features(before);
}

// Three real threads that take their tasks from last to first.
ThreadPool* three_threads();

class Random {
 public:
  explicit Random(uint64_t seed = 1) : engine_(seed) {}

  // Both ends are included.
  int64_t integer(int64_t low, int64_t high);
  float real(float low = -1, float high = 1);

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[integer(0, std::ssize(choices) - 1)];
  }

  // Up to `max_rank` dimensions of awkward sizes, now and then 0, with at most `max_numel` elements.
  Shape shape(int64_t max_rank, int64_t max_numel);

  // Contiguous, with no spare memory on either side, so that AddressSanitizer sees any overrun. float32 and
  // float64 are in [-1, 1], bool is 0 or 1, and the rest are random bits.
  Tensor tensor(const Shape& shape, DType dtype = DType::kFloat32);

  // The same values in new memory, whose dimensions may be permuted, reversed and spaced out.
  Tensor relayout(const Tensor& tensor);

  // Random values in any layout, with some dimensions broadcast.
  Tensor operand(const Shape& shape, DType dtype = DType::kFloat32);

 private:
  std::mt19937_64 engine_;
};

// A view that shares the memory of `base`, from `offset` elements past its first.
Tensor strided(const Tensor& base, const Shape& shape, const Shape& strides, int64_t offset = 0);

// Stretches dimensions of size 1 to `shape`, which has the same rank.
Tensor broadcast(const Tensor& tensor, const Shape& shape);

// The elements in row-major order, whatever the layout.
template <class T = float>
std::vector<T> elements(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  const auto* first = static_cast<const T*>(dense.data());
  return {first, first + dense.numel() * element_size(dense.dtype()) / sizeof(T)};
}

inline std::vector<uint8_t> bytes_of(const Tensor& tensor) { return elements<uint8_t>(tensor); }

// Within absolute + relative * |expected| everywhere. NaN matches NaN, and an infinity only itself.
testing::AssertionResult all_close(const std::vector<float>& actual, const std::vector<double>& expected,
                                   double relative, double absolute);

}  // namespace taper::kernels

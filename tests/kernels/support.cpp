#include "kernels/support.h"

#include <array>
#include <cmath>
#include <cstring>
#include <memory>
#include <numeric>
#include <thread>

namespace taper::kernels {
namespace {

class BackwardPool : public ThreadPool {
 public:
  int size() const override { return kThreads; }

  void run(int64_t count, Task task, void* context) override {
    std::array<std::jthread, kThreads> threads;
    for (int worker = 0; worker < kThreads; ++worker) {
      threads[worker] = std::jthread([=] {
        for (int64_t index = count - 1 - worker; index >= 0; index -= kThreads) task(context, index, worker);
      });
    }
  }

 private:
  static constexpr int kThreads = 3;
};

// All ones, which is a NaN in every float type, shows up a read from a gap or a missed write.
std::shared_ptr<std::vector<uint8_t>> poisoned_memory(int64_t count, DType dtype) {
  return std::make_shared<std::vector<uint8_t>>(count * element_size(dtype), 0xFF);
}

int64_t product_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

}  // namespace

ThreadPool* three_threads() {
  static BackwardPool pool;
  return &pool;
}

int64_t Random::integer(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
}

float Random::real(float low, float high) {
  return low + (high - low) * static_cast<float>(engine_() >> 40) * 0x1p-24F;
}

Shape Random::shape(int64_t max_rank, int64_t max_numel) {
  Shape sizes(integer(0, max_rank));
  do {
    for (int64_t& size : sizes) size = pick({1, 1, 2, 3, 3, 4, 5, 7, 16, 17, 24, 33, 64, 130, 515, 1100});
  } while (product_of(sizes) > max_numel);
  if (!sizes.empty() && integer(0, 19) == 0) sizes[integer(0, std::ssize(sizes) - 1)] = 0;
  return sizes;
}

Tensor Random::tensor(const Shape& shape, DType dtype) {
  const auto memory = poisoned_memory(product_of(shape), dtype);
  Tensor result = Tensor::wrap(memory->data(), dtype, shape, {}, memory);
  if (dtype == DType::kFloat32) {
    for (float& value : result.values<float>()) value = real();
  } else if (dtype == DType::kFloat64) {
    for (double& value : result.values<double>()) value = real();
  } else {
    for (uint8_t& byte : *memory) byte = engine_() & (dtype == DType::kBool ? 1 : 0xFF);
  }
  return result;
}

Tensor Random::relayout(const Tensor& tensor) {
  const Extents shape = tensor.shape();
  Shape inner_first(shape.size());
  std::iota(inner_first.rbegin(), inner_first.rend(), 0);
  if (integer(0, 1) == 0) std::shuffle(inner_first.begin(), inner_first.end(), engine_);
  Shape strides(shape.size());
  int64_t span = 1;
  int64_t first = 0;
  for (const int64_t dim : inner_first) {
    const int64_t step = span + pick({0, 0, 0, 0, 1, 3});
    const int64_t reach = step * std::max<int64_t>(shape[dim] - 1, 0);
    const bool reversed = integer(0, 7) == 0;
    strides[dim] = reversed ? -step : step;
    if (reversed) first += reach;
    span += reach;
  }
  const auto memory = poisoned_memory(span, tensor.dtype());
  Tensor result = Tensor::wrap(memory->data() + first * element_size(tensor.dtype()), tensor.dtype(), shape,
                               strides, memory);
  copy_elements(view_of(tensor), view_of(result));
  return result;
}

Tensor Random::operand(const Shape& shape, DType dtype) {
  Shape stored = shape;
  if (integer(0, 1) == 0) {
    for (int64_t& size : stored) size = integer(0, 1) == 0 ? 1 : size;
  }
  return broadcast(relayout(tensor(stored, dtype)), shape);
}

Tensor strided(const Tensor& base, const Shape& shape, const Shape& strides, int64_t offset) {
  std::byte* first =
      static_cast<std::byte*>(base.data()) + offset * static_cast<int64_t>(element_size(base.dtype()));
  return Tensor::wrap(first, base.dtype(), shape, strides, std::make_shared<Tensor>(base));
}

Tensor broadcast(const Tensor& tensor, const Shape& shape) {
  Shape strides(shape.size());
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    strides[dim] = tensor.shape()[dim] == shape[dim] ? tensor.strides()[dim] : 0;
  }
  return strided(tensor, shape, strides);
}

testing::AssertionResult all_close(const std::vector<float>& actual, const std::vector<double>& expected,
                                   double relative, double absolute) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " elements, not " << expected.size();
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    const double got = actual[i];
    const double wanted = expected[i];
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    if (std::isfinite(wanted) && std::abs(got - wanted) <= absolute + relative * std::abs(wanted)) continue;
    return testing::AssertionFailure() << "element " << i << " is " << got << ", not " << wanted;
  }
  return testing::AssertionSuccess();
}

}  // namespace taper::kernels

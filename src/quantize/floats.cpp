#include "quantize/floats.h"

#include <numeric>

#include "core/element.h"
#include "core/half.h"

namespace taper::quant {

Dims picked(Extents items, const Dims& order) {
  Dims result;
  for (const int64_t at : order) result.push_back(items[at]);
  return result;
}

Dims inverse(const Dims& order) {
  Dims result(order.size());
  for (int64_t at = 0; at < std::ssize(order); ++at) result[order[at]] = at;
  return result;
}

Dims dims_up_to(size_t rank) {
  Dims dims(rank);
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

Tensor permuted(const Tensor& tensor, const Dims& order) {
  return Tensor::wrap(tensor.data(), tensor.dtype(), picked(tensor.shape(), order),
                      picked(tensor.strides(), order), std::make_shared<Tensor>(tensor));
}

Tensor reshaped(const Tensor& contiguous, Extents shape) {
  return Tensor::wrap(contiguous.data(), contiguous.dtype(), shape, {}, std::make_shared<Tensor>(contiguous));
}

Tensor laid_out(const Tensor& tensor, const Dims& order) {
  const Tensor dense = permuted(tensor, order).contiguous();
  return permuted(reshaped(dense, dense.shape()), inverse(order));
}

Tensor as_floats(const Tensor& tensor) {
  Tensor dense = view_as_parts(tensor).contiguous();
  if (dense.dtype() == DType::kFloat32) return dense;
  Tensor result = Tensor::empty(DType::kFloat32, dense.shape());
  const std::span<float> floats = result.values<float>();
  if (dense.dtype() == DType::kBFloat16 || dense.dtype() == DType::kFloat16) {
    std::ranges::transform(std::span(static_cast<const uint16_t*>(dense.data()), floats.size()),
                           floats.begin(), dense.dtype() == DType::kFloat16 ? from_float16 : from_bfloat16);
  } else {
    for (int64_t at = 0; at < std::ssize(floats); ++at)
      floats[at] = static_cast<float>(read_element(dense, at).real);
  }
  return result;
}

Tensor as_halves(const Tensor& floats, DType dtype) {
  Tensor result = Tensor::empty(dtype, floats.shape());
  std::ranges::transform(floats.values<float>(), static_cast<uint16_t*>(result.data()),
                         dtype == DType::kFloat16 ? to_float16 : to_bfloat16);
  return result;
}

}  // namespace taper::quant

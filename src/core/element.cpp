#include "core/element.h"

#include <bit>
#include <cstring>

#include "core/dtype.h"
#include "core/float8.h"
#include "core/half.h"
#include "core/sizes/dims.h"

namespace taper {
namespace {

std::byte* element_address(const Tensor& tensor, int64_t index) {
  return static_cast<std::byte*>(tensor.data()) + index * traits_of(tensor.dtype()).bytes;
}

uint64_t float_bits(Number number, DType dtype) {
  const auto single = static_cast<float>(number);
  if (dtype == DType::kFloat64) return std::bit_cast<uint64_t>(static_cast<double>(number));
  if (dtype == DType::kFloat32) return std::bit_cast<uint32_t>(single);
  if (element_size(dtype) == 1) return to_float8(single, dtype);
  return dtype == DType::kFloat16 ? to_float16(single) : to_bfloat16(single);
}

}  // namespace

Number read_element(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  uint64_t bits = 0;
  std::memcpy(&bits, element_address(tensor, index), element_size(dtype));
  if (!is_float(dtype)) {
    // The sign bit counts negatively.
    const auto sign = -static_cast<uint64_t>(lowest_integer(dtype));
    return static_cast<int64_t>((bits ^ sign) - sign);
  }
  if (dtype == DType::kFloat64) return std::bit_cast<double>(bits);
  if (dtype == DType::kFloat32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (element_size(dtype) == 1) return from_float8(static_cast<uint8_t>(bits), dtype);
  const auto half = static_cast<uint16_t>(bits);
  return dtype == DType::kFloat16 ? from_float16(half) : from_bfloat16(half);
}

bool write_element(const Tensor& tensor, int64_t index, Number number) {
  const DType dtype = tensor.dtype();
  std::array<uint64_t, 2> bits{};
  if (is_float(dtype)) {
    bits[0] = float_bits(number, real_type(dtype));
  } else {
    const bool in_range = number >= lowest_integer(dtype) && number <= highest_integer(dtype);
    if (!in_range || static_cast<int64_t>(number) != number) return false;
    bits[0] = static_cast<int64_t>(number);
  }
  std::memcpy(element_address(tensor, index), bits.data(), element_size(dtype));
  return true;
}

Tensor view_as_parts(const Tensor& tensor) {
  if (!is_complex(tensor.dtype())) return tensor;
  Ints shape(tensor.shape());
  Ints strides(tensor.strides());
  for (int64_t& stride : strides) stride *= 2;
  shape.push_back(2);
  strides.push_back(1);
  return Tensor::wrap(tensor.data(), real_type(tensor.dtype()), shape, strides,
                      std::make_shared<Tensor>(tensor));
}

}  // namespace taper

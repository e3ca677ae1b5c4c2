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

uint64_t float_bits(const Number& number, DType dtype) {
  // Not through a double, which would round an integer twice. A zero keeps its sign.
  const float single =
      number.whole.value_or(0) != 0 ? static_cast<float>(*number.whole) : static_cast<float>(number.real);
  if (dtype == DType::kFloat64) return std::bit_cast<uint64_t>(number.real);
  if (dtype == DType::kFloat32) return std::bit_cast<uint32_t>(single);
  if (element_size(dtype) == 1) return to_float8(single, dtype);
  return dtype == DType::kFloat16 ? to_float16(single) : to_bfloat16(single);
}

}  // namespace

Number::Number(double number) : real(number) {
  if (number >= -0x1p63 && number < 0x1p63 && static_cast<double>(static_cast<int64_t>(number)) == number)
    whole = static_cast<int64_t>(number);
}

Number read_element(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  uint64_t bits = 0;
  std::memcpy(&bits, element_address(tensor, index), element_size(dtype));
  if (!is_float(dtype)) {
    // The sign bit counts negatively.
    const auto sign = -static_cast<uint64_t>(lowest_integer(dtype));
    return Number(static_cast<int64_t>((bits ^ sign) - sign));
  }
  if (dtype == DType::kFloat64) return Number(std::bit_cast<double>(bits));
  if (dtype == DType::kFloat32) return Number(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  if (element_size(dtype) == 1) return Number(from_float8(static_cast<uint8_t>(bits), dtype));
  const auto half = static_cast<uint16_t>(bits);
  return Number(dtype == DType::kFloat16 ? from_float16(half) : from_bfloat16(half));
}

bool write_element(const Tensor& tensor, int64_t index, const Number& number) {
  const DType dtype = tensor.dtype();
  std::array<uint64_t, 2> bits{};
  if (is_float(dtype)) {
    bits[0] = float_bits(number, real_type(dtype));
  } else {
    if (!number.whole || *number.whole < lowest_integer(dtype) || *number.whole > highest_integer(dtype))
      return false;
    bits[0] = *number.whole;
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

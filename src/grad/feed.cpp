#include "grad/feed.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "core/fail.h"
#include "core/half.h"
#include "graph/implement.h"

namespace taper {
namespace {

double read_number(const void* data, DType dtype, int64_t at) {
  switch (dtype) {
    case DType::kBool:
    case DType::kUInt8: return static_cast<const uint8_t*>(data)[at];
    case DType::kInt8: return static_cast<const int8_t*>(data)[at];
    case DType::kInt16: return static_cast<const int16_t*>(data)[at];
    case DType::kInt32: return static_cast<const int32_t*>(data)[at];
    case DType::kInt64: return static_cast<double>(static_cast<const int64_t*>(data)[at]);
    case DType::kFloat16: return from_float16(static_cast<const uint16_t*>(data)[at]);
    case DType::kBFloat16: return from_bfloat16(static_cast<const uint16_t*>(data)[at]);
    case DType::kFloat32: return static_cast<const float*>(data)[at];
    default: return static_cast<const double*>(data)[at];
  }
}

// The element is in the result's first bytes.
int64_t number_bits(double number, DType dtype) {
  if (dtype == DType::kFloat64) return std::bit_cast<int64_t>(number);
  const auto single = static_cast<float>(number);
  if (dtype == DType::kFloat32) return std::bit_cast<uint32_t>(single);
  if (is_float(dtype)) return dtype == DType::kFloat16 ? to_float16(single) : to_bfloat16(single);
  if (dtype == DType::kBool) return number != 0 ? 1 : 0;
  return std::fabs(number) < 0x1p63 ? static_cast<int64_t>(number) : 0;
}

Ints without_ones(Extents shape) {
  Ints sizes;
  for (const int64_t size : shape) {
    if (size != 1) sizes.push_back(size);
  }
  return sizes;
}

TensorType fed_type(const NamedTensor* /*slot*/, DType dtype, const Shape& shape) { return {dtype, shape}; }

void feed_kernel(Context& /*context*/, const NamedTensor* slot, DType dtype, Extents shape, Dense out) {
  if (!slot->tensor.defined()) fail("{} is missing", slot->name);
  if (!std::ranges::equal(without_ones(slot->tensor.shape()), without_ones(shape)))
    fail("{} has the shape {}, but the model's output needs {}", slot->name, slot->tensor.shape(), shape);
  if (out.numel() > 0)
    std::memcpy(out.data, converted_to(dtype, *slot).data(), out.numel() * element_size(dtype));
}

}  // namespace

extern constexpr Operator kFeed =
    def<"taper::feed(Any slot, ScalarType dtype, SymInt[] shape) -> Tensor", fed_type>(Role::kEffect);
extern constexpr Kernel kFeedKernel = impl<kFeed, feed_kernel>();

Value fed_from(const NamedTensor& slot, const TensorType& type) {
  return call(kFeed, {Arg::pointing_to(&slot), type.dtype, type.shape});
}

Tensor converted_to(DType dtype, const NamedTensor& named) {
  Tensor from = named.tensor.contiguous();
  if (from.dtype() == dtype) return from;
  Tensor to = Tensor::empty(dtype, from.shape());
  const auto size = static_cast<int64_t>(element_size(dtype));
  for (int64_t at = 0, count = from.numel(); at < count; ++at) {
    const double number = read_number(from.data(), from.dtype(), at);
    const int64_t bits = number_bits(number, dtype);
    std::memcpy(static_cast<std::byte*>(to.data()) + at * size, &bits, size);
    if (!is_float(dtype) && read_number(&bits, dtype, 0) != number)
      fail("{} must be {}, which cannot hold {}", named.name, dtype, number);
  }
  return to;
}

}  // namespace taper

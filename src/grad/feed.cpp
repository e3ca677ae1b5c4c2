#include "grad/feed.h"

#include <cstring>

#include "core/element.h"
#include "core/fail.h"
#include "graph/implement.h"

namespace taper {
namespace {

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
  const bool in_parts = is_complex(from.dtype());
  if (in_parts && !is_complex(dtype)) fail("{} must be {}, not {}", named.name, dtype, from.dtype());
  from = view_as_parts(from);
  const Tensor elements = in_parts ? view_as_parts(to) : to;
  for (int64_t at = 0, count = from.numel(); at < count; ++at) {
    const Number number = read_element(from, at);
    if (!write_element(elements, at, number))
      fail("{} must be {}, which cannot hold {}", named.name, dtype, number.real);
  }
  return to;
}

}  // namespace taper

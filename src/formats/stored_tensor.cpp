#include "formats/stored_tensor.h"

#include <algorithm>
#include <bit>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/memory.h"

namespace taper {

static_assert(std::endian::native == std::endian::little, "tensors are used as files store them");

int64_t StoredTensor::lay_out_densely(bool fortran_order) {
  strides = sizes;
  int64_t stride = 1;
  auto bytes = static_cast<int64_t>(element_size(dtype));
  for (int64_t step = 0; step < sizes.size(); ++step) {
    const int64_t dim = fortran_order ? step : sizes.size() - 1 - step;
    strides[dim] = stride;
    stride = checked_mul(stride, std::max<int64_t>(sizes[dim], 1));
    bytes = checked_mul(bytes, sizes[dim]);
  }
  return bytes;
}

Tensor StoredTensor::load(const Blob& storage, bool copy) const {
  const Extents shape(sizes.data(), sizes.size());
  const Extents steps(strides.data(), strides.size());
  bool valid = offset >= 0 && sizes.size() == strides.size();
  bool empty = false;
  int64_t extent = 1;
  for (int64_t dim = 0; valid && dim < sizes.size(); ++dim) {
    valid = sizes[dim] >= 0 && strides[dim] >= 0;
    empty = empty || sizes[dim] == 0;
    if (valid) extent = checked_add(extent, checked_mul(sizes[dim] - 1, strides[dim]));
  }
  if (valid && empty) return Tensor::empty(dtype, shape);

  const auto element = static_cast<int64_t>(element_size(dtype));
  if (!valid || checked_add(offset, extent) > std::ssize(storage.bytes) / element) {
    fail("a {} tensor of shape {}, with strides {} and offset {}, does not lie in its {} bytes of data",
         dtype, shape, steps, offset, storage.bytes.size());
  }
  const Bytes elements = storage.bytes.subspan(offset * element, extent * element);
  const bool has_odd_bools = dtype == DType::kBool && !are_plain_bools(elements);
  Blob blob{elements, storage.owner};
  if (copy || has_odd_bools || reinterpret_cast<uintptr_t>(elements.data()) % element != 0) {
    std::byte* data = blob.allocate(std::ssize(elements));
    std::copy(elements.begin(), elements.end(), data);
    if (has_odd_bools) make_plain_bools({data, elements.size()});
  }
  return Tensor::wrap(const_cast<std::byte*>(blob.bytes.data()), dtype, shape, steps, std::move(blob.owner));
}

}  // namespace taper

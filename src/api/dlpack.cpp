#include "api/dlpack.h"

#include "core/dtype.h"
#include "core/fail.h"
#include "core/sizes/dims.h"

namespace taper {
namespace {

struct LentTensor : DLManagedTensor {
  Tensor tensor;
};

}  // namespace

DLDataType to_dlpack(DType dtype) {
  return {traits_of(dtype).dlpack_code, static_cast<uint8_t>(8 * element_size(dtype)), 1};
}

ManagedTensor to_dlpack(const Tensor& tensor) {
  if (!tensor.defined()) return nullptr;
  const DLTensor plain = {tensor.data(),
                          {kDLCPU, 0},
                          static_cast<int>(tensor.shape().size()),
                          to_dlpack(tensor.dtype()),
                          const_cast<int64_t*>(tensor.shape().data()),
                          const_cast<int64_t*>(tensor.strides().data()),
                          0};
  const auto deleter = [](DLManagedTensor* managed) { delete static_cast<LentTensor*>(managed); };
  return ManagedTensor(new LentTensor{{plain, nullptr, deleter}, tensor});
}

DType from_dlpack(DLDataType type) {
  for (const DTypeTraits& row : kDTypes) {
    if (row.dlpack_code == type.code && 8 * row.bytes == type.bits && type.lanes == 1) return row.dtype;
  }
  fail("taper has no dtype with DLPack's code {}, {} bits and {} lanes", type.code, type.bits, type.lanes);
}

Tensor from_dlpack(const DLTensor& tensor) {
  const auto device = static_cast<int>(tensor.device.device_type);
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost)
    fail("it is not in the CPU's memory: its DLPack device type is {}", device);
  if (tensor.ndim > kMaxRank) fail_rank_limit();
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr)) fail("it has no shape");
  const auto rank = static_cast<size_t>(tensor.ndim);
  void* const data =
      tensor.data == nullptr ? nullptr : static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  return Tensor::wrap(data, from_dlpack(tensor.dtype), Extents(tensor.shape, rank),
                      Extents(tensor.strides, tensor.strides != nullptr ? rank : 0));
}

}  // namespace taper

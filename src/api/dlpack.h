// Tensors to and from DLPack's structures.
#pragma once

#include <memory>

#include "taper/c_api.h"
#include "taper/tensor.h"

namespace taper {

struct FreeManagedTensor {
  void operator()(DLManagedTensor* managed) const { managed->deleter(managed); }
};

using ManagedTensor = std::unique_ptr<DLManagedTensor, FreeManagedTensor>;

DLDataType to_dlpack(DType dtype);

// It shares the tensor's elements. Null for a tensor that is not defined.
ManagedTensor to_dlpack(const Tensor& tensor);

DType from_dlpack(DLDataType type);

// It borrows the elements.
Tensor from_dlpack(const DLTensor& tensor);

}  // namespace taper

// A tensor as kernels see it: borrowed memory, sizes and strides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "taper/tensor.h"

namespace taper {

// Strides count elements, and may be zero or negative.
struct View {
  std::byte* data = nullptr;
  const int64_t* shape = nullptr;
  const int64_t* strides = nullptr;
  int32_t rank = 0;
  DType dtype = DType::kFloat32;

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }

  // A negative `dim` counts from the end.
  int64_t size(int64_t dim) const { return shape[dim < 0 ? dim + rank : dim]; }
  int64_t stride(int64_t dim) const { return strides[dim < 0 ? dim + rank : dim]; }

  int64_t numel() const {
    int64_t count = 1;
    for (const int64_t size : std::span(shape, rank)) count *= size;
    return count;
  }
};

View view_of(const Tensor& tensor);

// Copies the elements of `from` to `to`, which has the same shape and dtype. Plain, for use outside plans.
void copy_elements(const View& from, const View& to);

}  // namespace taper

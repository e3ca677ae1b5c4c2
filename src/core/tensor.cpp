#include "taper/tensor.h"

#include <utility>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/memory.h"
#include "core/sizes/dims.h"
#include "core/view.h"

namespace taper {

struct Tensor::Body {
  Body(DType element_type, Extents sizes) : dtype(element_type), shape(sizes), strides(sizes) {
    if (static_cast<size_t>(dtype) >= kDTypeCount) fail("{} is not a DType", static_cast<int>(dtype));
    int64_t span = 1;
    for (int64_t dim = shape.size() - 1; dim >= 0; --dim) {
      if (shape[dim] < 0) fail("a tensor cannot have the shape {}", sizes);
      strides[dim] = span;
      span = checked_mul(span, std::max<int64_t>(shape[dim], 1));
      numel *= shape[dim];
    }
  }

  DType dtype;
  bool contiguous = true;
  int64_t numel = 1;
  void* data = nullptr;
  Memory memory;
  std::shared_ptr<const void> owner;
  Ints shape;
  Ints strides;
};

Tensor Tensor::empty(DType dtype, Extents shape) {
  auto body = std::make_shared<Body>(dtype, shape);
  body->data = body->memory.reserve(checked_mul(body->numel, static_cast<int64_t>(element_size(dtype))));
  Tensor tensor;
  tensor.body_ = std::move(body);
  return tensor;
}

Tensor Tensor::wrap(void* data, DType dtype, Extents shape, Extents strides,
                    std::shared_ptr<const void> owner) {
  auto body = std::make_shared<Body>(dtype, shape);
  if (!strides.empty() && strides.size() != shape.size()) {
    fail("the strides {} do not fit the shape {}", strides, shape);
  }
  const size_t alignment = element_size(real_type(dtype));
  if (body->numel > 0 && (data == nullptr || reinterpret_cast<uintptr_t>(data) % alignment != 0))
    fail("the memory of a {} tensor is null, or not aligned to {} bytes", dtype, alignment);
  for (int64_t dim = 0; dim < std::ssize(strides); ++dim) {
    if (strides[dim] != body->strides[dim] && shape[dim] > 1 && body->numel > 0) body->contiguous = false;
    body->strides[dim] = strides[dim];
  }
  body->data = data;
  body->owner = std::move(owner);
  Tensor tensor;
  tensor.body_ = std::move(body);
  return tensor;
}

DType Tensor::dtype() const { return body_->dtype; }
Extents Tensor::shape() const { return body_->shape; }
Extents Tensor::strides() const { return body_->strides; }
int64_t Tensor::numel() const { return body_->numel; }
void* Tensor::data() const { return body_->data; }
bool Tensor::is_contiguous() const { return body_->contiguous; }

Tensor Tensor::contiguous() const {
  if (is_contiguous()) return *this;
  Tensor copy = empty(dtype(), shape());
  copy_elements(view_of(*this), view_of(copy));
  return copy;
}

void Tensor::require_count(size_t count) const {
  if (std::cmp_not_equal(count, numel())) fail("{} values do not fill the shape {}", count, shape());
}

void Tensor::require_contiguous(DType wanted) const {
  if (wanted != dtype()) fail("the tensor holds {}, not {}", dtype(), wanted);
  if (!is_contiguous()) fail("the tensor is not contiguous: call contiguous() first");
}

}  // namespace taper

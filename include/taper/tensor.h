// A typed, strided array in memory: what a model takes and returns.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "taper/dtype.h"

namespace taper {

// A borrowed list of sizes or strides. Unlike a plain span, it can be written as {2, 3}.
class Extents : public std::span<const int64_t> {
 public:
  using std::span<const int64_t>::span;  // NOLINT(modernize-use-equals-default)
  Extents(std::initializer_list<int64_t> values) : span(values.begin(), values.size()) {}
};

// A handle: copies share their elements.
class Tensor {
 public:
  // No tensor, which is how a model's None output is returned. Only defined() may be called on it.
  Tensor() = default;

  // Contiguous and uninitialised.
  static Tensor empty(DType dtype, Extents shape);

  // Uses `data` where it lies. Strides count elements, and none means contiguous. The memory must be aligned
  // to the size of an element, or of a complex one's part, and outlive the tensor, which keeps `owner` alive
  // for that purpose.
  static Tensor wrap(void* data, DType dtype, Extents shape, Extents strides = {},
                     std::shared_ptr<const void> owner = nullptr);

  // A contiguous copy of `values`.
  template <class T>
  static Tensor of(const std::vector<T>& values, Extents shape) {
    Tensor tensor = empty(dtype_of<T>(), shape);
    tensor.require_count(values.size());
    std::copy(values.begin(), values.end(), static_cast<T*>(tensor.data()));
    return tensor;
  }

  // Zero-dimensional, which is also how a Python number goes in and comes out.
  template <class T>
  static Tensor scalar(T value) {
    return of(std::vector<T>{value}, {});
  }

  bool defined() const { return body_ != nullptr; }
  DType dtype() const;
  Extents shape() const;
  Extents strides() const;
  int64_t numel() const;
  void* data() const;
  bool is_contiguous() const;

  // This tensor if it is contiguous, and otherwise a contiguous copy.
  Tensor contiguous() const;

  // The elements of a contiguous tensor of type T. Any other tensor is an Error.
  template <class T>
  std::span<T> values() const {
    require_contiguous(dtype_of<T>());
    return {static_cast<T*>(data()), static_cast<size_t>(numel())};
  }

 private:
  struct Body;
  void require_count(size_t count) const;
  void require_contiguous(DType wanted) const;

  std::shared_ptr<const Body> body_;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

}  // namespace taper

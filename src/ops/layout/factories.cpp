#include "ops/layout/factories.h"

#include <cmath>
#include <numeric>

#include "graph/implement.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {
namespace {

TensorType iota_type(SymInt count) {
  require(count >= 0, "a tensor cannot have the size {}", count);
  return {DType::kInt64, {count}};
}

void iota_kernel(Context& /*context*/, int64_t count, Dense out) {
  std::iota(out.as<int64_t>(), out.as<int64_t>() + count, int64_t{0});
}

Value full_inferred(const Shape& shape, Scalar fill, Maybe<DType> dtype) {
  return full(shape, fill, dtype.value_or(Value(fill).dtype()));
}

Value new_full(Value like, const Shape& shape, Scalar fill, Maybe<DType> dtype) {
  return full(shape, fill, dtype.value_or(like.dtype()));
}

Value full_like_as(Value like, Scalar fill, Maybe<DType> dtype) {
  return new_full(like, like.shape(), fill, dtype);
}

// The `empty` operators give zeros, so that no result depends on stale memory.
template <int kFill>
Value filled(const Shape& shape, Maybe<DType> dtype) {
  return full(shape, kFill, dtype.value_or(DType::kFloat32));
}

template <int kFill>
Value new_filled(Value like, const Shape& shape, Maybe<DType> dtype) {
  return new_full(like, shape, kFill, dtype);
}

template <int kFill>
Value filled_like(Value like, Maybe<DType> dtype) {
  return full_like_as(like, kFill, dtype);
}

Value scalar_tensor(Scalar number, Maybe<DType> dtype) {
  return scalar(number, dtype.value_or(DType::kFloat32));
}

// The strides are PyTorch's to record: they change no value.
Value empty_in_layout(const Shape& shape, const Shape& /*layout*/, Maybe<DType> dtype) {
  return filled<0>(shape, dtype);
}

Value new_empty_in_layout(Value like, const Shape& shape, const Shape& /*layout*/, Maybe<DType> dtype) {
  return new_full(like, shape, 0, dtype);
}

Value one_hot(Value labels, SymInt classes) {
  if (!is_integer(labels.dtype())) fail("{} must hold integers", labels);
  if (classes.is(-1)) classes = data_dependent_size(amax(labels, {}) + 1, INT64_MAX);
  labels = unsqueeze(labels, -1);
  return scatter(full(labels.shape().with(labels.rank() - 1, classes), 0, DType::kInt64), -1, labels, 1);
}

}  // namespace

extern constexpr Operator kIota = def<"taper::iota(SymInt count) -> Tensor", iota_type>();
extern constexpr Kernel kIotaKernel = impl<kIota, iota_kernel>();

Value iota(SymInt count) { return call(kIota, {count}); }

Value full(const Shape& shape, Scalar fill, DType dtype) { return broadcast_to(scalar(fill, dtype), shape); }

Scalar highest_of(DType dtype) {
  if (is_float(dtype)) return INFINITY;
  if (dtype == DType::kBool) return true;
  return highest_integer(dtype);
}

Scalar lowest_of(DType dtype) {
  if (is_float(dtype)) return -INFINITY;
  return lowest_integer(dtype);
}

extern constexpr Operator kAtenFull =
    def<"aten::full(SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, "
        "Device? device=None, bool? pin_memory=None) -> Tensor",
        full_inferred>();
extern constexpr Operator kAtenZeros =
    def<"aten::zeros(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, "
        "bool? pin_memory=None) -> Tensor",
        filled<0>>();
extern constexpr Operator kAtenOnes =
    def<"aten::ones(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, "
        "bool? pin_memory=None) -> Tensor",
        filled<1>>();
extern constexpr Operator kAtenEmpty =
    def<"aten::empty.memory_format(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor",
        filled<0>>();
extern constexpr Operator kAtenNewFull =
    def<"aten::new_full(Tensor self, SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        new_full>();
extern constexpr Operator kAtenNewZeros =
    def<"aten::new_zeros(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None) -> Tensor",
        new_filled<0>>();
extern constexpr Operator kAtenNewOnes =
    def<"aten::new_ones(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None) -> Tensor",
        new_filled<1>>();
extern constexpr Operator kAtenNewEmpty =
    def<"aten::new_empty(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None) -> Tensor",
        new_filled<0>>();
extern constexpr Operator kAtenFullLike =
    def<"aten::full_like(Tensor self, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, "
        "Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor",
        full_like_as>();
extern constexpr Operator kAtenZerosLike =
    def<"aten::zeros_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, "
        "bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor",
        filled_like<0>>();
extern constexpr Operator kAtenOnesLike =
    def<"aten::ones_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, "
        "bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor",
        filled_like<1>>();
extern constexpr Operator kAtenEmptyLike =
    def<"aten::empty_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, "
        "bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor",
        filled_like<0>>();
extern constexpr Operator kAtenScalarTensor =
    def<"aten::scalar_tensor(Scalar s, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, "
        "bool? pin_memory=None) -> Tensor",
        scalar_tensor>();
extern constexpr Operator kPrimsScalarTensor =
    def<"prims::scalar_tensor(Scalar s, *, ScalarType? dtype=None, Device? device=None) -> Tensor",
        scalar_tensor>();
extern constexpr Operator kAtenEmptyStrided =
    def<"aten::empty_strided(SymInt[] size, SymInt[] stride, *, ScalarType? dtype=None, Layout? layout=None, "
        "Device? device=None, bool? pin_memory=None) -> Tensor",
        empty_in_layout>();
extern constexpr Operator kAtenEmptyPermuted =
    def<"aten::empty_permuted(SymInt[] size, int[] physical_layout, *, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        empty_in_layout>();
extern constexpr Operator kAtenNewEmptyStrided =
    def<"aten::new_empty_strided(Tensor self, SymInt[] size, SymInt[] stride, *, ScalarType? dtype=None, "
        "Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        new_empty_in_layout>();
extern constexpr Operator kAtenOneHot =
    def<"aten::one_hot(Tensor self, int num_classes=-1) -> Tensor", one_hot>();

}  // namespace taper

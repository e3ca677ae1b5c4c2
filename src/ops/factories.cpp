#include "ops/factories.h"

#include <cmath>
#include <numeric>

#include "graph/implement.h"
#include "ops/ops.h"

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

Value arange(Scalar start, Scalar end, Scalar step, Maybe<DType> wanted) {
  const bool real = (start + end + step).category() == Category::kFloat;
  const DType dtype = wanted.value_or(real ? DType::kFloat32 : DType::kInt64);
  require(step != 0, "the step must not be zero");
  require((end - start) * step >= 0, "a step of {} never gets from {} to {}", step, start, end);
  const Scalar count = real ? calculate(ScalarOp::kCeil, (end - start) / step)
                            : -calculate(ScalarOp::kFloorDiv, start - end, step);
  Value steps = iota(count.as_int());
  // As in PyTorch, floats are computed in double, and an integer dtype truncates the start and the step.
  if (real && is_float(dtype)) steps = cast(steps, DType::kFloat64);
  if (!step.is(1)) steps = steps * scalar(step, steps.dtype());
  return cast(start.is(0) ? steps : steps + scalar(start, steps.dtype()), dtype);
}

Value arange_from(Scalar start, Scalar end, Maybe<DType> dtype) { return arange(start, end, 1, dtype); }
Value arange_to(Scalar end, Maybe<DType> dtype) { return arange(0, end, 1, dtype); }

}  // namespace

extern constexpr Operator kIota = def<"taper::iota(SymInt count) -> Tensor", iota_type>();
extern constexpr Kernel kIotaKernel = impl<kIota, iota_kernel>();

Value iota(SymInt count) { return call(kIota, {count}); }

Value full(const Shape& shape, Scalar fill, DType dtype) { return broadcast_to(scalar(fill, dtype), shape); }

Scalar highest_of(DType dtype) {
  if (is_float(dtype)) return INFINITY;
  if (dtype == DType::kBool) return true;
  return dtype == DType::kUInt8 ? UINT8_MAX : INT64_MAX >> (64 - 8 * element_size(dtype));
}

Scalar lowest_of(DType dtype) {
  if (is_float(dtype)) return -INFINITY;
  return dtype <= DType::kUInt8 ? 0 : -highest_of(dtype).bits() - 1;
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
extern constexpr Operator kAtenArange =
    def<"aten::arange(Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? "
        "pin_memory=None) -> Tensor",
        arange_to>();
extern constexpr Operator kAtenArangeStart =
    def<"aten::arange.start(Scalar start, Scalar end, *, ScalarType? dtype=None, Layout? layout=None, "
        "Device? device=None, bool? pin_memory=None) -> Tensor",
        arange_from>();
extern constexpr Operator kAtenArangeStartStep =
    def<"aten::arange.start_step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        arange>();

}  // namespace taper

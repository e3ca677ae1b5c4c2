// Changes of dtype and device, and overwriting. Everything runs on the CPU, so a device changes no value.
#include "ops/ops.h"

namespace taper {
namespace {

Value to_dtype(Value x, DType dtype, bool copy) { return copy ? rounded(cast(x, dtype)) : cast(x, dtype); }
Value to_options(Value x, Maybe<DType> dtype, bool copy) {
  return to_dtype(x, dtype.value_or(x.dtype()), copy);
}
Value to_other(Value x, Value other, bool copy) { return to_dtype(x, other.dtype(), copy); }
Value to_copy(Value x, Maybe<DType> dtype) { return to_options(x, dtype, false); }
Value type_as(Value x, Value other) { return cast(x, other.dtype()); }

Value overwritten(Value x, Value content) { return broadcast_to(cast(content, x.dtype()), x.shape()); }
Value zeroed(Value x) { return full_like(x, 0); }

void assert_metadata(Value x, const Maybe<Shape>& size, const Maybe<Shape>& /*stride*/, Maybe<DType> dtype) {
  if (size) require_same_shape(x.shape(), *size);
  if (dtype && x.dtype() != *dtype) fail("{} must have the dtype {}", x, *dtype);
}

DType result_type_of(Value a, Value b) { return result_type({a, b}); }

bool can_cast(DType from, DType to) {
  return category(from) <= category(to) && (is_complex(to) || !is_complex(from));
}

}  // namespace

extern constexpr Operator kAtenToDtype =
    def<"aten::to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, "
        "MemoryFormat? memory_format=None) -> Tensor(a)",
        to_dtype>();
extern constexpr Operator kAtenToDevice =
    def<"aten::to.device(Tensor(a) self, Device device, ScalarType dtype, bool non_blocking=False, bool "
        "copy=False, MemoryFormat? memory_format=None) -> Tensor(a)",
        to_dtype>();
extern constexpr Operator kAtenToDtypeLayout =
    def<"aten::to.dtype_layout(Tensor(a) self, *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None, bool non_blocking=False, bool copy=False, MemoryFormat? "
        "memory_format=None) -> Tensor(a)",
        to_options>();
extern constexpr Operator kAtenToOther =
    def<"aten::to.other(Tensor(a) self, Tensor other, bool non_blocking=False, bool copy=False, "
        "MemoryFormat? memory_format=None) -> Tensor(a)",
        to_other>();
extern constexpr Operator kAtenToCopy =
    def<"aten::_to_copy(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, "
        "bool? pin_memory=None, bool non_blocking=False, MemoryFormat? memory_format=None) -> Tensor",
        to_copy>();
extern constexpr Operator kAtenTypeAs =
    def<"aten::type_as(Tensor(a) self, Tensor other) -> Tensor(a)", type_as>();
extern constexpr Operator kAtenCopy =
    def<"aten::copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor", overwritten>();
extern constexpr Operator kAtenFill =
    def<"aten::fill.Tensor(Tensor self, Tensor value) -> Tensor", overwritten>();
extern constexpr Operator kAtenZero = def<"aten::zero(Tensor self) -> Tensor", zeroed>();
extern constexpr Operator kAtenAssertTensorMetadata =
    def<"aten::_assert_tensor_metadata(Tensor a, SymInt[]? size=None, SymInt[]? stride=None, ScalarType? "
        "dtype=None, *, Device? device=None, Layout? layout=None) -> ()",
        assert_metadata>();

extern constexpr Operator kAtenPromoteTypes =
    def<"aten::promote_types(ScalarType type1, ScalarType type2) -> ScalarType", promote>();
extern constexpr Operator kAtenResultType =
    def<"aten::result_type.Tensor(Tensor tensor, Tensor other) -> ScalarType", result_type_of>();
extern constexpr Operator kAtenResultTypeScalar =
    def<"aten::result_type.Scalar(Tensor tensor, Scalar other) -> ScalarType", result_type_of>();
extern constexpr Operator kAtenResultTypeScalarTensor =
    def<"aten::result_type.Scalar_Tensor(Scalar scalar, Tensor tensor) -> ScalarType", result_type_of>();
extern constexpr Operator kAtenResultTypeScalarScalar =
    def<"aten::result_type.Scalar_Scalar(Scalar scalar1, Scalar scalar2) -> ScalarType", result_type_of>();
extern constexpr Operator kAtenCanCast =
    def<"aten::can_cast(ScalarType from_, ScalarType to) -> bool", can_cast>();

}  // namespace taper

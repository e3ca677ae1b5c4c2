#include "graph/sources.h"

#include "graph/define.h"

namespace taper {
namespace {

TensorType source_type(int64_t /*index*/, DType dtype, const Shape& shape) { return {dtype, shape}; }
TensorType scalar_type(Scalar /*number*/, DType dtype) { return {dtype, {}}; }

}  // namespace

extern constexpr Operator kInput =
    def<"taper::input(int index, ScalarType dtype, SymInt[] shape) -> Tensor", source_type>(Role::kInput);
extern constexpr Operator kConstant =
    def<"taper::constant(int index, ScalarType dtype, SymInt[] shape) -> Tensor", source_type>(
        Role::kConstant);
extern constexpr Operator kScalar =
    def<"taper::scalar(Scalar number, ScalarType dtype) -> Tensor", scalar_type>(Role::kScalar);

Value source(const Operator& input_or_constant, int64_t index, const TensorType& type) {
  return call(input_or_constant, {index, type.dtype, type.shape});
}

Value scalar(Scalar number, DType dtype) { return call(kScalar, {number, dtype}); }

Value::Value(Scalar number) {
  constexpr std::array kDefaults = {DType::kBool, DType::kInt64, DType::kFloat32};
  *this = scalar(number, kDefaults[static_cast<size_t>(number.category())]);
  data_->weak = true;
}

std::optional<Scalar> number_in(Value value) {
  while (value.node().op->role == Role::kView) value = value.node().operand(0);
  if (value.node().op != &kScalar || is_complex(value.dtype())) return std::nullopt;
  return value.node().args[0].number();
}

}  // namespace taper

// The quantise and dequantise operators of PyTorch's PT2E flow. Where a value is rounded decides which
// integer it becomes, so the order of each formula and its dtypes are PyTorch's.
#include "ops/ops.h"

namespace taper {
namespace {

// A parameter of one element counts as a Python number: it is applied in the tensor's dtype.
Value as_number(Value parameter, DType dtype) {
  return cast(parameter->weak ? parameter : reshape(parameter, {}), dtype);
}

Value as_single(Value x) {
  require_float(x);
  return cast(x, DType::kFloat32);
}

Value quantize_per_tensor(Value x, Value scale, Value zero, Value low, Value high, DType dtype) {
  constexpr DType kSingle = DType::kFloat32;
  const Value steps = round(as_single(x) * cast(1 / as_number(scale, DType::kFloat64), kSingle));
  return cast(clamp(steps + as_number(zero, kSingle), as_number(low, kSingle), as_number(high, kSingle)),
              dtype);
}

Value dequantize_per_tensor(Value x, Value scale, Value zero, Maybe<DType> wanted) {
  const DType dtype = wanted.value_or(DType::kFloat32);
  const DType wide = compute_type(dtype);
  return cast((cast(x, wide) - as_number(zero, wide)) * as_number(scale, wide), dtype);
}

// The overloads differ in which parameters are tensors.
template <class Zero, class Bound>
Value quantize_with(Value x, Value scale, Zero zero, Bound low, Bound high, DType dtype) {
  return quantize_per_tensor(x, scale, zero, low, high, dtype);
}

template <class Zero, class Bound>
Value dequantize_with(Value x, Value scale, Zero zero, Bound /*low*/, Bound /*high*/, DType /*dtype*/,
                      Maybe<DType> wanted) {
  return dequantize_per_tensor(x, scale, zero, wanted);
}

Value dequantized(Value x, Value scales, Maybe<Value> zeros, DType dtype) {
  return cast((zeros ? rounded(x - *zeros) : x) * scales, dtype);
}

Value quantize_per_channel(Value x, Value scales, Value zeros, int64_t dim, SymInt low, SymInt high,
                           DType dtype) {
  const Value steps = round(as_single(x) * rounded(1.0 / along(scales, dim, x.rank())));
  return cast(clamp(steps + along(zeros, dim, x.rank()), low, high), dtype);
}

Value dequantize_per_channel(Value x, Value scales, Maybe<Value> zeros, int64_t dim, SymInt /*low*/,
                             SymInt /*high*/, DType /*dtype*/, Maybe<DType> wanted) {
  if (zeros) zeros = along(*zeros, dim, x.rank());
  return dequantized(x, along(scales, dim, x.rank()), zeros, wanted.value_or(DType::kFloat32));
}

Value fake_quantize_per_channel(Value x, Value scales, Value zeros, int64_t dim, SymInt low, SymInt high) {
  scales = cast(scales, DType::kFloat32);
  const Value steps = quantize_per_channel(x, scales, zeros, dim, low, high, DType::kFloat32);
  return dequantize_per_channel(steps, scales, zeros, dim, low, high, DType::kFloat32, x.dtype());
}

// Unlike the others, this and the next round after adding the zero point.
Value quantize_per_token(Value x, Value scales, Value zeros, SymInt low, SymInt high, DType dtype) {
  return cast(clamp(round(rounded(rounded(x * rounded(1.0 / scales)) + zeros)), low, high), dtype);
}

Value as_groups(Value x, SymInt size) {
  require_rank(x, 2, 2);
  return reshape(x, {-1, min(size, x.size(1))});
}

Value quantize_per_group(Value x, Value scales, Value zeros, SymInt low, SymInt high, DType dtype,
                         SymInt size) {
  return reshape(
      quantize_per_token(as_groups(x, size), along(scales, 0, 2), along(zeros, 0, 2), low, high, dtype),
      x.shape());
}

Value dequantize_per_token(Value x, Value scales, Value zeros, SymInt /*low*/, SymInt /*high*/,
                           DType /*dtype*/, DType wanted) {
  return dequantized(x, scales, zeros, wanted);
}

Value dequantize_per_group(Value x, Value scales, Maybe<Value> zeros, SymInt /*low*/, SymInt /*high*/,
                           DType /*dtype*/, SymInt size, DType wanted) {
  if (zeros) zeros = along(*zeros, 0, 2);
  return reshape(dequantized(as_groups(x, size), along(scales, 0, 2), zeros, wanted), x.shape());
}

std::array<Value, 2> as_parameters(Value scale, Value zero) {
  return {cast(scale, DType::kFloat64), cast(zero, DType::kInt64)};
}

std::array<Value, 2> choose_affine(Value x, SymInt low, SymInt high, double smallest, DType /*dtype*/) {
  const Value least = minimum(amin(flatten(x), {}, true), 0);
  const Value width = rounded(maximum(amax(flatten(x), {}, true), 0) - least);
  const Value scale = maximum(as_single(rounded(width / (high - low))), smallest);
  return as_parameters(scale, clamp(Value(low) - round(least / scale), low, high));
}

std::array<Value, 2> choose_symmetric(Value x, SymInt low, SymInt high, double smallest, DType dtype) {
  const Value scale = rounded(amax(abs(flatten(x)), {}, true) / (Scalar(high - low) / 2));
  return as_parameters(maximum(as_single(scale), smallest),
                       full({1}, dtype == DType::kUInt8 ? 128 : 0, DType::kInt64));
}

// The dtypes are those that an export records; run eagerly, PyTorch leaves both in the input's.
std::array<Value, 2> choose_symmetric_per_token(Value x, DType dtype) {
  if (dtype != DType::kInt8) fail("tokens can be quantised to int8, not to {}", dtype);
  const Value largest = amax(abs(x), {-1}, true);
  const Value scales = maximum(x.dtype() == DType::kFloat16 ? as_single(largest) : largest, 1e-5) / INT8_MAX;
  return as_parameters(rounded(scales), full_like(scales, 0));
}

// The zero point comes from whichever end of the range gives it the smaller error.
std::array<Value, 2> choose_affine_per_token(Value x, DType /*dtype*/) {
  const Value least = minimum(amin(x, {-1}, true), 0);
  const Value most = maximum(amax(x, {-1}, true), 0);
  const Value scale = rounded(maximum(rounded(most - least) / UINT8_MAX, 0x1p-23));
  const Value first = rounded(least / scale);
  const Value last = rounded(most / scale);
  const Value zero =
      where(rounded(INT8_MIN + first) + rounded(INT8_MAX + last) > 0, INT8_MIN - first, INT8_MAX - last);
  return as_parameters(scale, round(clamp(rounded(zero), INT8_MIN, INT8_MAX)));
}

}  // namespace

extern constexpr Operator kDecomposedQuantizePerTensor =
    def<"quantized_decomposed::quantize_per_tensor(Tensor input, float scale, int zero_point, int quant_min, "
        "int quant_max, ScalarType dtype) -> Tensor",
        quantize_with<SymInt, SymInt>>();
extern constexpr Operator kDecomposedQuantizePerTensorTensor =
    def<"quantized_decomposed::quantize_per_tensor.tensor(Tensor input, Tensor scale, Tensor zero_point, int "
        "quant_min, int quant_max, ScalarType dtype) -> Tensor",
        quantize_with<Value, SymInt>>();
extern constexpr Operator kDecomposedQuantizePerTensorTensor2 =
    def<"quantized_decomposed::quantize_per_tensor.tensor2(Tensor input, Tensor scale, Tensor zero_point, "
        "Tensor quant_min, Tensor quant_max, ScalarType dtype) -> Tensor",
        quantize_per_tensor>();
extern constexpr Operator kDecomposedDequantizePerTensor =
    def<"quantized_decomposed::dequantize_per_tensor(Tensor input, float scale, int zero_point, int "
        "quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None) -> Tensor",
        dequantize_with<SymInt, SymInt>>();
extern constexpr Operator kDecomposedDequantizePerTensorTensor =
    def<"quantized_decomposed::dequantize_per_tensor.tensor(Tensor input, Tensor scale, Tensor zero_point, "
        "int quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None) -> Tensor",
        dequantize_with<Value, SymInt>>();
extern constexpr Operator kDecomposedDequantizePerTensorTensor2 =
    def<"quantized_decomposed::dequantize_per_tensor.tensor2(Tensor input, Tensor scale, Tensor zero_point, "
        "Tensor quant_min, Tensor quant_max, ScalarType dtype, *, ScalarType? out_dtype=None) -> Tensor",
        dequantize_with<Value, Value>>();
extern constexpr Operator kDecomposedQuantizePerChannel =
    def<"quantized_decomposed::quantize_per_channel(Tensor input, Tensor scales, Tensor zero_points, int "
        "axis, int quant_min, int quant_max, ScalarType dtype) -> Tensor",
        quantize_per_channel>();
extern constexpr Operator kDecomposedDequantizePerChannel =
    def<"quantized_decomposed::dequantize_per_channel(Tensor input, Tensor scales, Tensor? zero_points, int "
        "axis, int quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None) -> Tensor",
        dequantize_per_channel>();
extern constexpr Operator kDecomposedFakeQuantPerChannel =
    def<"quantized_decomposed::fake_quant_per_channel(Tensor input, Tensor scales, Tensor zero_points, int "
        "axis, int quant_min, int quant_max) -> Tensor",
        fake_quantize_per_channel>();
extern constexpr Operator kDecomposedQuantizePerToken =
    def<"quantized_decomposed::quantize_per_token(Tensor input, Tensor scales, Tensor zero_points, int "
        "quant_min, int quant_max, ScalarType dtype) -> Tensor",
        quantize_per_token>();
extern constexpr Operator kDecomposedDequantizePerToken =
    def<"quantized_decomposed::dequantize_per_token(Tensor input, Tensor scales, Tensor zero_points, int "
        "quant_min, int quant_max, ScalarType dtype, ScalarType output_dtype) -> Tensor",
        dequantize_per_token>();
extern constexpr Operator kDecomposedQuantizePerChannelGroup =
    def<"quantized_decomposed::quantize_per_channel_group(Tensor input, Tensor scales, Tensor zero_points, "
        "int quant_min, int quant_max, ScalarType dtype, int group_size) -> Tensor",
        quantize_per_group>();
extern constexpr Operator kDecomposedDequantizePerChannelGroup = def<
    "quantized_decomposed::dequantize_per_channel_group(Tensor input, Tensor scales, Tensor? zero_points, "
    "int quant_min, int quant_max, ScalarType dtype, int group_size, ScalarType output_dtype) -> Tensor",
    dequantize_per_group>();
extern constexpr Operator kDecomposedChooseQparamsTensor =
    def<"quantized_decomposed::choose_qparams.tensor(Tensor input, int quant_min, int quant_max, float eps, "
        "ScalarType dtype) -> (Tensor, Tensor)",
        choose_affine>();
extern constexpr Operator kDecomposedChooseQparamsSymmetricTensor =
    def<"quantized_decomposed::choose_qparams_symmetric.tensor(Tensor input, int quant_min, int quant_max, "
        "float eps, ScalarType dtype) -> (Tensor, Tensor)",
        choose_symmetric>();
extern constexpr Operator kDecomposedChooseQparamsPerToken =
    def<"quantized_decomposed::choose_qparams_per_token(Tensor input, ScalarType dtype) -> (Tensor, Tensor)",
        choose_symmetric_per_token>();
extern constexpr Operator kDecomposedChooseQparamsPerTokenAsymmetric =
    def<"quantized_decomposed::choose_qparams_per_token_asymmetric(Tensor input, ScalarType dtype) -> "
        "(Tensor, Tensor)",
        choose_affine_per_token>();
extern constexpr Operator kDecomposedChooseQparamsPerTokenAsymmetricImpl =
    def<"quantized_decomposed::_choose_qparams_per_token_asymmetric_impl(Tensor input, ScalarType dtype) -> "
        "(Tensor, Tensor)",
        choose_affine_per_token>();
extern constexpr Operator kDecomposedConvertElementTypeNoFuse =
    def<"quantized_decomposed::convert_element_type.no_fuse(Tensor input, ScalarType dtype) -> Tensor",
        cast>();

}  // namespace taper

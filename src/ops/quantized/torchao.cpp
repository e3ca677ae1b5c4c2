// torchao's affine quantisation by blocks. It computes in its operands' dtypes, and each rounding there can
// decide which integer a value becomes.
#include <cfloat>

#include "ops/ops.h"
#include "ops/quantized/straight_through.h"
#include "ops/sizes.h"

namespace taper {
namespace {

// A tensor's shape with each dimension split into its blocks and what lies within one.
struct Blocks {
  Blocks(Value x, const Shape& block) {
    if (block.size() != x.rank()) fail("{} has no blocks of the sizes {}", x, block);
    for (int64_t dim = 0; dim < x.rank(); ++dim) {
      const SymInt size = x.size(dim);
      if (known(block[dim] == 1)) {
        add(size, false);
        counts.push_back(size);
      } else if (block[dim] == size) {
        add(size, true);
        counts.push_back(1);
      } else {
        require(block[dim] > 0, "{} has no blocks of the sizes {}", x, block);
        require(size % block[dim] == 0, "{} has no blocks of the sizes {}", x, block);
        add(size / block[dim], false);
        add(block[dim], true);
        counts.push_back(size / block[dim]);
      }
    }
  }

  void add(SymInt size, bool is_within) {
    if (is_within) within.push_back(split.size());
    split.push_back(size);
    one_each.push_back(is_within ? 1 : size);
  }

  Shape split;
  Shape one_each;  // of a parameter, so that it broadcasts over `split`
  Shape counts;    // of the blocks along each of the tensor's own dimensions
  Ints within;
};

double largest_float8(DType dtype) {
  if (dtype == DType::kFloat8E4M3FN) return 448;
  if (dtype == DType::kFloat8E5M2) return 57344;
  if (dtype == DType::kFloat8E4M3FNUZ) return 240;
  if (dtype == DType::kFloat8E5M2FNUZ) return 57344;
  fail("values cannot be quantised to {}", dtype);
}

std::array<Scalar, 2> code_range(DType dtype, Maybe<Scalar> low, Maybe<Scalar> high) {
  if (is_integer(dtype)) return {low.value_or(lowest_of(dtype)), high.value_or(highest_of(dtype))};
  return {low.value_or(-largest_float8(dtype)), high.value_or(largest_float8(dtype))};
}

double real_of(Scalar number) { return calculate(ScalarOp::kFloat, number).real(); }

// Only codes that stay floats have a gradient to pass on.
Value round_for(DType dtype, Value x) { return is_float(dtype) ? straight_through(round(x), x) : round(x); }

Value quantize_affine(Value x, Shape block, Value scale, Maybe<Value> zero, DType dtype, Maybe<Scalar> low,
                      Maybe<Scalar> high) {
  require_float(x);
  const Blocks blocks(x, block);
  const auto [least, most] = code_range(dtype, low, high);
  const Value inverse = rounded(1.0 / reshape(scale, blocks.one_each));
  Value steps = round_for(dtype, rounded(reshape(x, blocks.split) * inverse));
  if (zero)
    steps = rounded(steps + rounded(cast(reshape(*zero, blocks.one_each), result_type({steps, *zero}))));
  return cast(reshape(clamp(steps, least, most), x.shape()), dtype);
}

// The clamp shows lowering that the codes fit in four bits.
Value within_four_bits(Value codes, Scalar low, Scalar high) {
  if (!is_integer(codes.dtype()) || real_of(high) - real_of(low) >= 16) return codes;
  const Value clamped = cast(clamp(codes, low, high), codes.dtype());
  return checked(clamped, clamped == codes, "a quantised value lies outside quant_min and quant_max");
}

Value dequantize_affine(Value codes, Shape block, Value scale, Maybe<Value> zero, DType stated,
                        Maybe<Scalar> low, Maybe<Scalar> high, DType dtype) {
  if (codes.dtype() != stated) fail("{} does not hold {}", codes, stated);
  const Blocks blocks(codes, block);
  const auto [least, most] = code_range(stated, low, high);
  Value steps = cast(reshape(within_four_bits(codes, least, most), blocks.split), dtype);
  // Every float holds the difference of two bytes exactly.
  const bool is_exact =
      (stated == DType::kInt8 || stated == DType::kUInt8) && (!zero || zero->dtype() == stated);
  const auto held = [&](Value x) { return is_exact ? x : rounded(x); };
  if (zero) steps = held(steps) - held(cast(reshape(*zero, blocks.one_each), dtype));
  return cast(reshape(held(steps) * reshape(scale, blocks.one_each), codes.shape()), dtype);
}

std::array<Value, 2> choose_for_blocks(Maybe<Value> x, std::string_view mapping, Shape block, DType dtype,
                                       Maybe<Scalar> low, Maybe<Scalar> high, Maybe<double> eps,
                                       Maybe<DType> scale_dtype, Maybe<DType> zero_dtype, bool keepdim) {
  if (!x) fail("there is no tensor to choose the parameters for");
  require_float(*x);
  const Blocks blocks(*x, block);
  const auto [first, last] = code_range(dtype, low, high);
  const double width = real_of(last) - real_of(first);
  const double smallest = eps.value_or(x->dtype() == DType::kFloat16   ? 0x1p-14
                                       : x->dtype() == DType::kFloat64 ? DBL_MIN
                                                                       : FLT_MIN);
  const Value least = minimum(amin(reshape(*x, blocks.split), blocks.within), 0);
  const Value most = maximum(amax(reshape(*x, blocks.split), blocks.within), 0);
  const auto bounded = [&](Value scale) { return rounded(maximum(rounded(scale), smallest)); };
  Value scale;
  Value zero;
  if (mapping == "ASYMMETRIC") {
    zero_dtype = zero_dtype.value_or(DType::kInt32);
    scale = bounded(rounded(most - least) / width);
    zero = clamp(rounded(Value(first) - round_for(*zero_dtype, rounded(least / scale))), first, last);
  } else if (mapping == "SYMMETRIC" || mapping == "SYMMETRIC_NO_CLIPPING_ERR") {
    const auto larger = [](Value a, Value b) { return where(a > b, a, b); };
    scale = bounded(mapping == "SYMMETRIC" ? maximum(-least, most) / (width / 2)
                                           : larger(least / real_of(first), most / real_of(last)));
    zero = full_like(scale, static_cast<int64_t>((real_of(last) + real_of(first) + 1) / 2));
  } else {
    fail("'{}' is no mapping type", mapping);
  }
  const auto finished = [&](Value parameter, Maybe<DType> wanted) {
    return cast(keepdim ? reshape(parameter, blocks.counts) : parameter, wanted.value_or(x->dtype()));
  };
  return {finished(scale, scale_dtype), finished(zero, zero_dtype)};
}

// The scale either broadcasts, or has one element for each block.
Value scaled_by_blocks(Value x, Value scale, Value (*apply)(Value, Value)) {
  x = cast(x, DType::kFloat32);
  if (scale.rank() != x.rank()) return apply(x, scale);
  Shape block;
  for (int64_t dim = 0; dim < x.rank(); ++dim) {
    require(scale.size(dim) > 0, "{} has no scale in {}", x, scale);
    block.push_back(x.size(dim) / scale.size(dim));
  }
  const Blocks blocks(x, block);
  return reshape(apply(reshape(x, blocks.split), reshape(scale, blocks.one_each)), x.shape());
}

Value quantize_float8(Value x, Value scale, Maybe<DType> wanted) {
  const DType dtype = wanted.value_or(DType::kFloat8E4M3FN);
  const double most = largest_float8(dtype);
  return cast(clamp(scaled_by_blocks(x, scale, operator/), -most, most), dtype);
}

Value dequantize_float8(Value x, Value scale, DType dtype) {
  return cast(scaled_by_blocks(x, scale, operator*), dtype);
}

Value choose_float8_scale(Value x, Shape block, Maybe<DType> wanted, DType scale_dtype, Maybe<double> low,
                          Maybe<double> high) {
  const DType dtype = wanted.value_or(DType::kFloat8E4M3FN);
  if (scale_dtype != DType::kFloat32) fail("the scales must be float32, not {}", scale_dtype);
  const Blocks blocks(x, block);
  Value largest = amax(abs(reshape(x, blocks.split)), blocks.within);
  if (low) largest = maximum(largest, *low);
  if (high) largest = minimum(largest, *high);
  return cast(rounded(reshape(rounded(largest) / largest_float8(dtype), blocks.counts)), DType::kFloat32);
}

}  // namespace

extern constexpr Operator kTorchaoChooseQparamsAffine =
    def<"torchao::choose_qparams_affine(Tensor? input, str mapping_type, SymInt[] block_size, ScalarType "
        "target_dtype, Scalar? quant_min=None, Scalar? quant_max=None, float? eps=None, ScalarType? "
        "scale_dtype=None, ScalarType? zero_point_dtype=None, bool keepdim=False) -> (Tensor, Tensor)",
        choose_for_blocks>();
extern constexpr Operator kTorchaoQuantizeAffine =
    def<"torchao::quantize_affine(Tensor input, SymInt[] block_size, Tensor scale, Tensor? zero_point, "
        "ScalarType output_dtype, Scalar? quant_min=None, Scalar? quant_max=None) -> Tensor",
        quantize_affine>();
extern constexpr Operator kTorchaoDequantizeAffine =
    def<"torchao::dequantize_affine(Tensor input, SymInt[] block_size, Tensor scale, Tensor? zero_point, "
        "ScalarType input_dtype, Scalar? quant_min=None, Scalar? quant_max=None, ScalarType "
        "output_dtype=float) -> Tensor",
        dequantize_affine>();
extern constexpr Operator kTorchaoChooseScaleFloat8 =
    def<"torchao::choose_scale_float8(Tensor tensor, SymInt[] block_size, ScalarType? float8_dtype=None, "
        "ScalarType "
        "scale_dtype=float, float? hp_value_lb=None, float? hp_value_ub=None) -> Tensor",
        choose_float8_scale>();
extern constexpr Operator kTorchaoQuantizeAffineFloat8 =
    def<"torchao::quantize_affine_float8_non_decomposed(Tensor tensor, Tensor scale, ScalarType? "
        "float8_dtype=None) -> Tensor",
        quantize_float8>();
extern constexpr Operator kTorchaoDequantizeAffineFloat8 =
    def<"torchao::dequantize_affine_float8_non_decomposed(Tensor tensor, Tensor scale, ScalarType "
        "output_dtype=float) -> Tensor",
        dequantize_float8>();

}  // namespace taper

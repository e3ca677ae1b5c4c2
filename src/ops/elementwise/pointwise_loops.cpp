// The loops of the elementwise primitives: one for each compute type, and SIMD ones for float32.
#include "graph/implement.h"
#include "kernels/elementwise/elements.h"
#include "kernels/elementwise/float_loops.h"
#include "ops/elementwise/granular.h"
#include "ops/elementwise/pointwise.h"
#include "ops/elementwise/promotion.h"
#include "ops/indexing/indexing.h"

namespace taper {

namespace element = kernels::element;

extern constexpr Loop kAddFloat32 = simd_loop(kAdd, kernels::add_loop);
extern constexpr Loop kAddFloat64 = granular<element::add<double>>(kAdd, DType::kFloat64, DType::kFloat64);
extern constexpr Loop kAddInt64 = loop<element::add<int64_t>>(kAdd);
extern constexpr Loop kSubFloat32 = simd_loop(kSub, kernels::sub_loop);
extern constexpr Loop kSubFloat64 = granular<element::sub<double>>(kSub, DType::kFloat64, DType::kFloat64);
extern constexpr Loop kSubInt64 = loop<element::sub<int64_t>>(kSub);
extern constexpr Loop kMulFloat32 = simd_loop(kMul, kernels::mul_loop);
extern constexpr Loop kMulFloat64 = granular<element::mul<double>>(kMul, DType::kFloat64, DType::kFloat64);
extern constexpr Loop kMulInt64 = loop<element::mul<int64_t>>(kMul);
extern constexpr Loop kNegFloat32 = simd_loop(kNeg, kernels::neg_loop);
extern constexpr Loop kNegFloat64 = loop<element::neg<double>>(kNeg);
extern constexpr Loop kNegInt64 = loop<element::neg<int64_t>>(kNeg);
extern constexpr Loop kAbsFloat32 = simd_loop(kAbs, kernels::abs_loop);
extern constexpr Loop kAbsFloat64 = loop<element::abs<double>>(kAbs);
extern constexpr Loop kAbsInt64 = loop<element::abs<int64_t>>(kAbs);
extern constexpr Loop kMaximumFloat32 = simd_loop(kMaximum, kernels::maximum_loop);
extern constexpr Loop kMaximumFloat64 = loop<element::maximum<double>>(kMaximum);
extern constexpr Loop kMaximumInt64 =
    simd_loop(kMaximum, kernels::long_maximum_loop, DType::kInt64, DType::kInt64);
extern constexpr Loop kMinimumFloat32 = simd_loop(kMinimum, kernels::minimum_loop);
extern constexpr Loop kMinimumFloat64 = loop<element::minimum<double>>(kMinimum);
extern constexpr Loop kMinimumInt64 =
    simd_loop(kMinimum, kernels::long_minimum_loop, DType::kInt64, DType::kInt64);
extern constexpr Loop kEqualFloat32 = simd_loop(kEqual, kernels::equal_loop, DType::kBool);
extern constexpr Loop kEqualFloat64 = loop<element::equal<double>>(kEqual);
extern constexpr Loop kEqualInt64 = loop<element::equal<int64_t>>(kEqual);
extern constexpr Loop kLessFloat32 = simd_loop(kLess, kernels::less_loop, DType::kBool);
extern constexpr Loop kLessFloat64 = loop<element::less<double>>(kLess);
extern constexpr Loop kLessInt64 = loop<element::less<int64_t>>(kLess);
extern constexpr Loop kLessEqualFloat32 = simd_loop(kLessEqual, kernels::less_equal_loop, DType::kBool);
extern constexpr Loop kLessEqualFloat64 = loop<element::less_equal<double>>(kLessEqual);
extern constexpr Loop kLessEqualInt64 = loop<element::less_equal<int64_t>>(kLessEqual);
extern constexpr Loop kWhereFloat32 = simd_loop(kWhere, kernels::select_loop);
extern constexpr Loop kWhereFloat64 = loop<element::where<double>>(kWhere);
extern constexpr Loop kWhereInt64 = loop<element::where<int64_t>>(kWhere);

extern constexpr Loop kFmodFloat32 = simd_loop(kFmod, kernels::fmod_loop);
extern constexpr Loop kFmodFloat64 = loop<element::fmod<double>>(kFmod);
extern constexpr Loop kFmodInt64 = loop<element::trunc_remainder>(kFmod);
extern constexpr Loop kPowFloat32 = simd_loop(kPow, kernels::pow_loop);
extern constexpr Loop kPowFloat64 = loop<element::pow<double>>(kPow);
extern constexpr Loop kPowInt64 = loop<element::pow<int64_t>>(kPow);
extern constexpr Loop kTruncDivInt64 = loop<element::trunc_div>(kTruncDiv);
extern constexpr Loop kBitAndInt64 = loop<element::bit_and>(kBitAnd);

extern constexpr Loop kWrapIndexInt64 = loop<element::wrap_index>(kWrapIndex);

extern constexpr Loop kDivFloat32 = simd_loop(kDiv, kernels::div_loop);
extern constexpr Loop kDivFloat64 = granular<element::div<double>>(kDiv, DType::kFloat64, DType::kFloat64);
extern constexpr Loop kFloorFloat32 = simd_loop(kFloor, kernels::floor_loop);
extern constexpr Loop kFloorFloat64 = loop<element::floor<double>>(kFloor);
extern constexpr Loop kRoundFloat32 = simd_loop(kRound, kernels::round_loop);
extern constexpr Loop kRoundFloat64 = loop<element::round<double>>(kRound);
extern constexpr Loop kSqrtFloat32 = simd_loop(kSqrt, kernels::sqrt_loop);
extern constexpr Loop kSqrtFloat64 = loop<element::sqrt<double>>(kSqrt);
extern constexpr Loop kExpFloat32 = simd_loop(kExp, kernels::exp_loop);
extern constexpr Loop kExpFloat64 = loop<element::exp<double>>(kExp);
extern constexpr Loop kLogFloat32 = simd_loop(kLog, kernels::log_loop);
extern constexpr Loop kLogFloat64 = loop<element::log<double>>(kLog);
extern constexpr Loop kSinFloat32 = simd_loop(kSin, kernels::sin_loop);
extern constexpr Loop kSinFloat64 = loop<element::sin<double>>(kSin);
extern constexpr Loop kCosFloat32 = simd_loop(kCos, kernels::cos_loop);
extern constexpr Loop kCosFloat64 = loop<element::cos<double>>(kCos);
extern constexpr Loop kTanhFloat32 = simd_loop(kTanh, kernels::tanh_loop);
extern constexpr Loop kTanhFloat64 = loop<element::tanh<double>>(kTanh);
extern constexpr Loop kErfFloat32 = simd_loop(kErf, kernels::erf_loop);
extern constexpr Loop kErfFloat64 = loop<element::erf<double>>(kErf);
extern constexpr Loop kExpm1Float32 = simd_loop(kExpm1, kernels::expm1_loop);
extern constexpr Loop kExpm1Float64 = loop<element::expm1<double>>(kExpm1);
extern constexpr Loop kLog1pFloat32 = simd_loop(kLog1p, kernels::log1p_loop);
extern constexpr Loop kLog1pFloat64 = loop<element::log1p<double>>(kLog1p);

// Lowering routes a cast that has no loop through the compute types, so these pairs are enough.
extern constexpr Loop kFloat32ToFloat64 =
    granular<element::convert<float, double>>(kCast, DType::kFloat32, DType::kFloat64);
extern constexpr Loop kFloat32ToInt64 = loop<element::convert<float, int64_t>>(kCast);
extern constexpr Loop kFloat64ToFloat32 =
    granular<element::convert<double, float>>(kCast, DType::kFloat64, DType::kFloat32);
extern constexpr Loop kFloat64ToInt64 = loop<element::convert<double, int64_t>>(kCast);
extern constexpr Loop kInt64ToFloat32 = loop<element::convert<int64_t, float>>(kCast);
extern constexpr Loop kInt64ToFloat64 = loop<element::convert<int64_t, double>>(kCast);
extern constexpr Loop kFloat64ToBool = loop<element::convert<double, bool>>(kCast);
extern constexpr Loop kBoolToFloat64 = loop<element::convert<bool, double>>(kCast);
extern constexpr Loop kInt64ToBool = loop<element::convert<int64_t, bool>>(kCast);
extern constexpr Loop kBoolToInt64 = loop<element::convert<bool, int64_t>>(kCast);
extern constexpr Loop kUInt8ToInt64 = loop<element::convert<uint8_t, int64_t>>(kCast);
extern constexpr Loop kInt64ToUInt8 = loop<element::convert<int64_t, uint8_t>>(kCast);
extern constexpr Loop kInt8ToInt64 = loop<element::convert<int8_t, int64_t>>(kCast);
extern constexpr Loop kInt64ToInt8 = loop<element::convert<int64_t, int8_t>>(kCast);
extern constexpr Loop kInt16ToInt64 = loop<element::convert<int16_t, int64_t>>(kCast);
extern constexpr Loop kInt64ToInt16 = loop<element::convert<int64_t, int16_t>>(kCast);
extern constexpr Loop kInt32ToInt64 = loop<element::convert<int32_t, int64_t>>(kCast);
extern constexpr Loop kInt64ToInt32 = loop<element::convert<int64_t, int32_t>>(kCast);
extern constexpr Loop kFloat16ToFloat32 =
    simd_loop(kCast, kernels::from_float16_loop, DType::kFloat32, DType::kFloat16);
extern constexpr Loop kFloat32ToFloat16 = simd_loop(kCast, kernels::to_float16_loop, DType::kFloat16);
extern constexpr Loop kBFloat16ToFloat32 =
    simd_loop(kCast, kernels::from_bfloat16_loop, DType::kFloat32, DType::kBFloat16);
extern constexpr Loop kFloat32ToBFloat16 = simd_loop(kCast, kernels::to_bfloat16_loop, DType::kBFloat16);

}  // namespace taper

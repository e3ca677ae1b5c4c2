// The loops on bools and bytes. Lowering widens a uint8 node to int64 where a build lacks its loop.
#include <bit>

#include "ops/elementwise/granular.h"
#include "ops/elementwise/logic.h"
#include "ops/elementwise/pointwise.h"
#include "ops/elementwise/promotion.h"

namespace taper {
namespace {

using Byte = uint8_t;

Byte byte_sum(Byte a, Byte b) { return a + b; }
Byte byte_difference(Byte a, Byte b) { return a - b; }
Byte byte_product(Byte a, Byte b) { return a * b; }
Byte negated_byte(Byte x) { return -x; }
Byte same_byte(Byte x) { return x; }
Byte larger_byte(Byte a, Byte b) { return a < b ? b : a; }
Byte smaller_byte(Byte a, Byte b) { return b < a ? b : a; }
Byte common_bits(Byte a, Byte b) { return a & b; }
Byte are_equal_bytes(Byte a, Byte b) { return a == b ? 1 : 0; }
Byte is_smaller_byte(Byte a, Byte b) { return a < b ? 1 : 0; }
Byte is_no_larger_byte(Byte a, Byte b) { return a <= b ? 1 : 0; }
Byte chosen_byte(Byte a, Byte b, Byte condition) { return b ^ ((a ^ b) & -condition); }
Byte is_nonzero_byte(Byte x) { return x != 0 ? 1 : 0; }
Byte is_nonzero_float(float x) { return x != 0 ? 1 : 0; }
float byte_as_float(Byte x) { return x; }

// As through int64. A float too large for int32 is a multiple of 256.
Byte float_as_byte(float x) {
  const auto bits = std::bit_cast<int32_t>(x);
  const int32_t fits = (bits & INT32_MAX) < std::bit_cast<int32_t>(0x1p31F) ? -1 : 0;
  return static_cast<int32_t>(std::bit_cast<float>(bits & fits));
}

// No instruction set shifts bytes by distances of their own, so this goes bit by bit.
template <bool kLeft>
Byte shifted_byte(Byte x, Byte distance) {
  const auto by = [&](Byte y, int step) {
    const Byte moved = kLeft ? y << step : y >> step;
    return chosen_byte(moved, y, (distance & step) != 0 ? 1 : 0);
  };
  return chosen_byte(by(by(by(x, 1), 2), 4), 0, distance < 8 ? 1 : 0);
}

constexpr DType kByte = DType::kUInt8;
constexpr DType kTruth = DType::kBool;

}  // namespace

extern constexpr Loop kMaximumBool = granular<larger_byte>(kMaximum, kTruth, kTruth);
extern constexpr Loop kMinimumBool = granular<smaller_byte>(kMinimum, kTruth, kTruth);
extern constexpr Loop kEqualBool = granular<are_equal_bytes>(kEqual, kTruth, kTruth);
extern constexpr Loop kWhereBool = granular<chosen_byte>(kWhere, kTruth, kTruth);
extern constexpr Loop kFloat32ToBool = granular<is_nonzero_float>(kCast, DType::kFloat32, kTruth);
extern constexpr Loop kBoolToFloat32 = granular<byte_as_float>(kCast, kTruth, DType::kFloat32);

extern constexpr Loop kAddUInt8 = granular<byte_sum>(kAdd, kByte, kByte);
extern constexpr Loop kSubUInt8 = granular<byte_difference>(kSub, kByte, kByte);
extern constexpr Loop kMulUInt8 = granular<byte_product>(kMul, kByte, kByte);
extern constexpr Loop kNegUInt8 = granular<negated_byte>(kNeg, kByte, kByte);
extern constexpr Loop kAbsUInt8 = granular<same_byte>(kAbs, kByte, kByte);
extern constexpr Loop kMaximumUInt8 = granular<larger_byte>(kMaximum, kByte, kByte);
extern constexpr Loop kMinimumUInt8 = granular<smaller_byte>(kMinimum, kByte, kByte);
extern constexpr Loop kBitAndUInt8 = granular<common_bits>(kBitAnd, kByte, kByte);
extern constexpr Loop kShiftLeftUInt8 = granular<shifted_byte<true>>(kShiftLeft, kByte, kByte);
extern constexpr Loop kShiftRightUInt8 = granular<shifted_byte<false>>(kShiftRight, kByte, kByte);
extern constexpr Loop kWhereUInt8 = granular<chosen_byte>(kWhere, kByte, kByte);
extern constexpr Loop kEqualUInt8 = granular<are_equal_bytes>(kEqual, kByte, kTruth);
extern constexpr Loop kLessUInt8 = granular<is_smaller_byte>(kLess, kByte, kTruth);
extern constexpr Loop kLessEqualUInt8 = granular<is_no_larger_byte>(kLessEqual, kByte, kTruth);
extern constexpr Loop kUInt8ToBool = granular<is_nonzero_byte>(kCast, kByte, kTruth);
extern constexpr Loop kBoolToUInt8 = granular<same_byte>(kCast, kTruth, kByte);
extern constexpr Loop kUInt8ToFloat32 = granular<byte_as_float>(kCast, kByte, DType::kFloat32);
extern constexpr Loop kFloat32ToUInt8 = granular<float_as_byte>(kCast, DType::kFloat32, kByte);

}  // namespace taper

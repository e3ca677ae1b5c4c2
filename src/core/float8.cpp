#include "core/float8.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/dtype.h"

namespace taper {
namespace {

constexpr uint8_t kSignBit8 = 0x80;
constexpr uint8_t kAllOnes7 = 0x7F;
constexpr uint8_t kInfinityE5M2 = 0x7C;

// The "fnuz" types have no negative zero, whose bits are their only NaN, and a bias that is one larger.
bool has_unsigned_zero(DType dtype) {
  return dtype == DType::kFloat8E4M3FNUZ || dtype == DType::kFloat8E5M2FNUZ;
}

int exponent_bias(DType dtype) {
  return (1 << (traits_of(dtype).exponent_bits - 1)) - (has_unsigned_zero(dtype) ? 0 : 1);
}

// For a power in the range of normal floats.
float two_to_the(int power) { return std::bit_cast<float>(static_cast<uint32_t>(power + 127) << 23); }

// It is all exponent. The sign is dropped, and a tie rounds up unless it is subnormal.
uint8_t to_e8m0(float value) {
  const uint32_t bits = std::bit_cast<uint32_t>(value) & 0x7FFFFFFF;
  constexpr uint32_t kHalfStep = 1 << 22;
  return static_cast<uint8_t>(bits == kHalfStep ? 0
                                                : std::min<uint32_t>((bits + kHalfStep) >> 23, UINT8_MAX));
}

}  // namespace

float from_float8(uint8_t bits, DType dtype) {
  if (dtype == DType::kFloat8E8M0FNU)
    return bits == UINT8_MAX ? NAN : bits == 0 ? 0x1p-127F : two_to_the(bits - 127);
  const int magnitude = bits & kAllOnes7;
  const int fraction_bits = traits_of(dtype).digits - 1;
  const int exponent = std::max(magnitude >> fraction_bits, 1);
  const int significand = magnitude - ((exponent - 1) << fraction_bits);
  float value = static_cast<float>(significand) * two_to_the(exponent - exponent_bias(dtype) - fraction_bits);
  if (has_unsigned_zero(dtype) ? bits == kSignBit8 : magnitude == kAllOnes7) value = NAN;
  if (dtype == DType::kFloat8E5M2 && magnitude >= kInfinityE5M2)
    value = magnitude == kInfinityE5M2 ? INFINITY : NAN;
  return bits >= kSignBit8 ? -value : value;
}

uint8_t to_float8(float value, DType dtype) {
  if (dtype == DType::kFloat8E8M0FNU) return to_e8m0(value);
  const int fraction_bits = traits_of(dtype).digits - 1;
  const int bias = exponent_bias(dtype);
  // Past every type's range, so that infinities and NaNs overflow too.
  const float size = std::fabs(value) < 0x1p20F ? std::fabs(value) : 0x1p20F;
  const int power = std::max(static_cast<int>(std::bit_cast<uint32_t>(size) >> 23) - 127, 1 - bias);
  // A significand that rounds up to the next power carries into the exponent.
  int magnitude = static_cast<int>(std::lrint(size * two_to_the(fraction_bits - power))) +
                  ((power + bias - 1) << fraction_bits);
  if (has_unsigned_zero(dtype)) {
    if (magnitude == 0 || magnitude > kAllOnes7) return magnitude == 0 ? 0 : kSignBit8;
  } else {
    const int largest = dtype == DType::kFloat8E5M2 ? kInfinityE5M2 : kAllOnes7 - 1;
    magnitude = std::isnan(value) ? kAllOnes7 : std::min(magnitude, largest);
  }
  return static_cast<uint8_t>(magnitude | (std::signbit(value) ? kSignBit8 : 0));
}

}  // namespace taper

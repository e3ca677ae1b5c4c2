// Conversions between float and the bits of float16 and bfloat16, rounding to nearest even.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace taper {

inline float from_bfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

inline uint16_t to_bfloat16(float value) {
  if (std::isnan(value)) return 0x7FC0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

inline float from_float16(uint16_t bits) {
  const uint32_t sign = uint32_t{bits & 0x8000U} << 16;
  const uint32_t magnitude = uint32_t{bits & 0x7FFFU} << 13;
  if ((bits & 0x7C00) == 0x7C00) return std::bit_cast<float>(sign | 0x7F800000 | magnitude);
  // Multiplying moves the exponent's bias from 15 to 127, and normalises subnormals.
  return std::bit_cast<float>(sign | magnitude) * 0x1p112F;
}

inline uint16_t to_float16(float value) {
  const uint32_t sign = (std::bit_cast<uint32_t>(value) >> 16) & 0x8000;
  const float magnitude = std::fabs(value);
  const auto bits = std::bit_cast<uint32_t>(magnitude);
  uint32_t rounded = 0;
  if (std::isnan(value)) {
    rounded = 0x7E00;
  } else if (magnitude >= 65520.0F) {
    rounded = 0x7C00;
  } else if (magnitude < 0x1p-14F) {
    // Next to 0.5, floats are spaced as float16's subnormals are, so the addition does the rounding.
    rounded = std::bit_cast<uint32_t>(magnitude + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  } else {
    rounded = (bits - (112U << 23) + 0xFFF + ((bits >> 13) & 1)) >> 13;
  }
  return static_cast<uint16_t>(sign | rounded);
}

}  // namespace taper

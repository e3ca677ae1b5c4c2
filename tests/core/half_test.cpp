#include "core/half.h"

#include <gtest/gtest.h>

#include <limits>

namespace taper {
namespace {

struct HalfFormat {
  int mantissa_bits;
  float (*widen)(uint16_t);
  uint16_t (*narrow)(float);

  int infinity() const { return 0x7FFF >> mantissa_bits << mantissa_bits; }

  // By IEEE 754's definition, except that infinity's bits give the next power of two.
  double value(int bits) const {
    const int bias = 0x3FFF >> mantissa_bits;
    const int exponent = bits >> mantissa_bits;
    const int mantissa = bits % (1 << mantissa_bits) + (exponent > 0 ? 1 << mantissa_bits : 0);
    return std::ldexp(mantissa, std::max(exponent, 1) - bias - mantissa_bits);
  }
};

constexpr HalfFormat kHalfFormats[] = {{10, from_float16, to_float16}, {7, from_bfloat16, to_bfloat16}};
constexpr float kFloatInfinity = std::numeric_limits<float>::infinity();

TEST(Half, EveryFiniteValueWidensExactlyAndComesBack) {
  for (const HalfFormat& format : kHalfFormats) {
    for (int bits = 0; bits < format.infinity(); ++bits) {
      ASSERT_EQ(format.widen(bits), format.value(bits));
      ASSERT_EQ(format.widen(bits | 0x8000), -format.value(bits));
      ASSERT_EQ(format.narrow(format.widen(bits)), bits);
      ASSERT_EQ(format.narrow(format.widen(bits | 0x8000)), bits | 0x8000);
    }
  }
}

TEST(Half, EveryTieGoesToEvenAndItsNeighboursToTheNearest) {
  for (const HalfFormat& format : kHalfFormats) {
    for (int bits = 0; bits < format.infinity(); ++bits) {
      const auto tie = static_cast<float>((format.value(bits) + format.value(bits + 1)) / 2);
      ASSERT_EQ(format.narrow(tie), bits + bits % 2);
      ASSERT_EQ(format.narrow(-tie), 0x8000 + bits + bits % 2);
      ASSERT_EQ(format.narrow(std::nextafter(tie, 0.0F)), bits);
      ASSERT_EQ(format.narrow(std::nextafter(tie, kFloatInfinity)), bits + 1);
    }
  }
}

TEST(Half, InfinitiesAndNansStayWhatTheyAre) {
  for (const HalfFormat& format : kHalfFormats) {
    EXPECT_EQ(format.widen(format.infinity()), kFloatInfinity);
    EXPECT_EQ(format.widen(format.narrow(-kFloatInfinity)), -kFloatInfinity);
    EXPECT_EQ(format.narrow(std::numeric_limits<float>::max()), format.infinity());
    for (int bits = format.infinity() + 1; bits < 0x8000; ++bits) ASSERT_TRUE(std::isnan(format.widen(bits)));
    for (const uint32_t nan : {0x7F800001U, 0x7FC00000U, 0x7FFFFFFFU, 0xFFFFFFFFU}) {
      EXPECT_TRUE(std::isnan(format.widen(format.narrow(std::bit_cast<float>(nan)))));
    }
  }
}

}  // namespace
}  // namespace taper

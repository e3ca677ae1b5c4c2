// Numbers as people read them. text() gives every digit.
#pragma once

#include <array>
#include <cstdio>
#include <string>

namespace taper {

inline std::string rounded_text(const char* format, int precision, double number) {
  std::array<char, 64> digits{};
  static_cast<void>(std::snprintf(digits.data(), digits.size(), format, precision, number));
  return digits.data();
}

inline std::string with_digits(double number, int digits) { return rounded_text("%.*g", digits, number); }
inline std::string with_decimals(double number, int decimals) {
  return rounded_text("%.*f", decimals, number);
}

}  // namespace taper

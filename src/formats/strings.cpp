#include "formats/strings.h"

#include <clocale>
#include <cstdlib>
#include <cstring>
#include <string>

namespace taper {

bool equals(std::string_view text, const char* other) {
  // Most differ at once, which spares measuring the other.
  return (text.empty() || text[0] == other[0]) && text == other;
}

bool starts_with(std::string_view text, const char* prefix) { return strip_prefix(text, prefix); }

bool contains(std::string_view text, const char* part) { return text.find(part) != std::string_view::npos; }

bool strip_prefix(std::string_view& text, const char* prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(std::strlen(prefix));
  return true;
}

bool strip_suffix(std::string_view& text, const char* suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(std::strlen(suffix));
  return true;
}

std::string_view take_until(std::string_view& text, const char* separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(head.size());
  strip_prefix(text, separator);
  return head;
}

int find_word(const char* words, std::string_view word) {
  std::string_view rest = words;
  for (int place = 0; !rest.empty(); ++place) {
    if (take_until(rest, " ") == word) return place;
  }
  return -1;
}

bool parse_integer(std::string_view digits, int64_t& number) {
  const char* end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, number);
  return result.ec == std::errc() && result.ptr == end;
}

std::from_chars_result parse_real(std::string_view digits, double& number) {
#ifdef _LIBCPP_VERSION
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string copy(digits.substr(0, digits.find_first_not_of("0123456789.+-eEinfatyINFATY")));
  char* end = nullptr;
  number = strtod_l(copy.c_str(), &end, plain);
  return {digits.data() + (end - copy.data()),
          end == copy.data() ? std::errc::invalid_argument : std::errc()};
#else
  return std::from_chars(digits.data(), digits.data() + digits.size(), number);
#endif
}

uint64_t little_endian(std::string_view bytes) {
  uint64_t number = 0;
  for (size_t at = bytes.size(); at > 0; --at) number = number << 8 | static_cast<uint8_t>(bytes[at - 1]);
  return number;
}

}  // namespace taper

#include "shared/numbers.h"

#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/rounded_text.h"
#include "formats/strings.h"

namespace taper::cli {

namespace {

std::optional<Number> read_value(const std::string& text) {
  if (text == "true" || text == "True") return Number(1.0);
  if (text == "false" || text == "False") return Number(0.0);
  return read_number(text);
}

}  // namespace

std::optional<Number> read_number(const std::string& text) {
  char* end = nullptr;
  errno = 0;
  const int64_t whole = std::strtoll(text.c_str(), &end, 10);
  const bool is_integer = *end == '\0';
  if (is_integer && whole != 0 && errno == 0) return Number(whole);
  const bool overflows = is_integer && errno == ERANGE;
  const long double wide = std::strtold(text.c_str(), &end);
  Number number(static_cast<double>(wide));
  // A double may have rounded it to another integer, or into range.
  number.whole.reset();
  if (!overflows && wide >= -0x1p63 && wide < 0x1p63 && static_cast<int64_t>(wide) == wide)
    number.whole = static_cast<int64_t>(wide);
  return !text.empty() && *end == '\0' ? std::optional(number) : std::nullopt;
}

bool is_number(const std::string& text) { return read_value(text).has_value(); }

Tensor parse_number(const std::string& text, DType dtype) {
  const std::optional<Number> number = read_value(text);
  Tensor tensor = Tensor::empty(dtype, {});
  return number && write_element(tensor, 0, *number) ? tensor : Tensor();
}

std::string number_text(const Number& number, DType dtype) {
  if (dtype == DType::kBool) return number.real != 0 ? "true" : "false";
  if (std::isnan(number.real)) return "nan";
  if (!is_float(dtype) && number.whole) return text("{}", *number.whole);
  return with_digits(number.real, 6);
}

int64_t parse_memory_limit(const std::string& text) {
  char* end = nullptr;
  double bytes = std::strtod(text.c_str(), &end);
  std::string_view unit = end;
  strip_prefix(unit, " ");
  const bool is_decimal = !strip_suffix(unit, "iB") && (strip_suffix(unit, "B") || strip_suffix(unit, "b"));
  const int power = unit.empty() ? 0 : find_word("K k M m G g T t ", unit) + 2;
  for (int step = 0; step < power / 2; ++step) bytes *= is_decimal ? 1000 : 1024;
  if (power == 1 || !(bytes >= 1 && bytes < 0x1p63))
    fail("--max-memory needs a size such as 512M or 2GB, not '{}'", text);
  return static_cast<int64_t>(bytes);
}

}  // namespace taper::cli

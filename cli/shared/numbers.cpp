#include "shared/numbers.h"

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <optional>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/half.h"
#include "formats/strings.h"

namespace taper::cli {
namespace {

static_assert(std::numeric_limits<Number>::digits >= 63);

std::optional<Number> read_number(const std::string& text) {
  if (text == "true" || text == "True") return 1;
  if (text == "false" || text == "False") return 0;
  char* end = nullptr;
  const Number number = std::strtold(text.c_str(), &end);
  return !text.empty() && *end == '\0' ? std::optional(number) : std::nullopt;
}

template <class T>
Tensor scalar_with_bits(T bits, DType dtype) {
  Tensor tensor = Tensor::empty(dtype, {});
  *static_cast<T*>(tensor.data()) = bits;
  return tensor;
}

template <class T>
Tensor exact_scalar(Number number) {
  using Limits = std::numeric_limits<T>;
  const bool fits = number == std::trunc(number) && number >= Limits::min() && number <= Limits::max();
  return fits ? scalar_with_bits(static_cast<T>(number), dtype_of<T>()) : Tensor();
}

template <class T>
T element_as(const Tensor& tensor, int64_t index) {
  return static_cast<const T*>(tensor.data())[index];
}

}  // namespace

bool is_number(const std::string& text) { return read_number(text).has_value(); }

Tensor parse_number(const std::string& text, DType dtype) {
  const std::optional<Number> number = read_number(text);
  if (!number) return {};
  const auto single = static_cast<float>(*number);
  switch (dtype) {
    case DType::kBool: return exact_scalar<bool>(*number);
    case DType::kUInt8: return exact_scalar<uint8_t>(*number);
    case DType::kInt8: return exact_scalar<int8_t>(*number);
    case DType::kInt16: return exact_scalar<int16_t>(*number);
    case DType::kInt32: return exact_scalar<int32_t>(*number);
    case DType::kInt64: return exact_scalar<int64_t>(*number);
    case DType::kFloat16: return scalar_with_bits(to_float16(single), dtype);
    case DType::kBFloat16: return scalar_with_bits(to_bfloat16(single), dtype);
    case DType::kFloat32: return scalar_with_bits(single, dtype);
    case DType::kFloat64: return scalar_with_bits(static_cast<double>(*number), dtype);
  }
  return {};
}

Number element(const Tensor& tensor, int64_t index) {
  switch (tensor.dtype()) {
    case DType::kBool:
    case DType::kUInt8: return element_as<uint8_t>(tensor, index);
    case DType::kInt8: return element_as<int8_t>(tensor, index);
    case DType::kInt16: return element_as<int16_t>(tensor, index);
    case DType::kInt32: return element_as<int32_t>(tensor, index);
    case DType::kInt64: return element_as<int64_t>(tensor, index);
    case DType::kFloat16: return from_float16(element_as<uint16_t>(tensor, index));
    case DType::kBFloat16: return from_bfloat16(element_as<uint16_t>(tensor, index));
    case DType::kFloat32: return element_as<float>(tensor, index);
    case DType::kFloat64: break;
  }
  return element_as<double>(tensor, index);
}

std::string number_text(Number number, DType dtype) {
  if (dtype == DType::kBool) return number != 0 ? "true" : "false";
  if (std::isnan(number)) return "nan";
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), is_float(dtype) ? "%.6Lg" : "%.0Lf", number);
  return digits.data();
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

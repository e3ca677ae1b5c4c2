#include "shared/summary.h"

#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/text.h"
#include "shared/numbers.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

constexpr int64_t kValuesShown = 10;

// NaNs are counted, and left out of the other figures.
std::string statistics(const Tensor& tensor) {
  Number low(INFINITY);
  Number high(-INFINITY);
  const auto is_below = [](const Number& a, const Number& b) {
    return a.whole && b.whole ? *a.whole < *b.whole : a.real < b.real;
  };
  long double sum = 0;
  int64_t count = 0;
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    const Number value = read_element(tensor, i);
    if (std::isnan(value.real)) continue;
    low = std::min(low, value, is_below);
    high = std::max(high, value, is_below);
    sum += value.real;
    ++count;
  }
  const DType dtype = tensor.dtype();
  if (dtype == DType::kBool) return text("{} of {} true", static_cast<int64_t>(sum), count);
  if (count == 0) return "all NaN";
  const long double mean = sum / count;
  long double squares = 0;
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    const double value = read_element(tensor, i).real;
    if (!std::isnan(value)) squares += (value - mean) * (value - mean);
  }
  const auto shown = [](long double figure) { return number_text(static_cast<double>(figure)); };
  std::string line = text("min {}  max {}  mean {}  std {}", number_text(low, dtype),
                          number_text(high, dtype), shown(mean), shown(std::sqrt(squares / (count - 1))));
  if (count < tensor.numel()) append(line, "  ({} NaN)", tensor.numel() - count);
  return line;
}

std::string first_values(const Tensor& tensor) {
  std::string values;
  const Tensor parts = view_as_parts(tensor);
  const int64_t step = is_complex(tensor.dtype()) ? 2 : 1;
  for (int64_t i = 0; i < std::min(tensor.numel(), kValuesShown) * step; ++i) {
    const std::string part = number_text(read_element(parts, i), parts.dtype());
    const char* const as_imaginary = part[0] == '-' ? "{}j" : "+{}j";
    append(values, i == 0 ? "{}" : i % step == 0 ? ", {}" : as_imaginary, part);
  }
  if (tensor.numel() > kValuesShown) values += ", ...";
  return tensor.shape().empty() ? values : text("[{}]", values);
}

}  // namespace

void print_summary(const Port& port, const Tensor& output) {
  const std::string title = port.path.empty() ? port.name : text("{} {}", port.name, port.path);
  if (!output.defined()) return print_line(text("{}: None", title));
  const Tensor dense = output.contiguous();
  print_line(text("{}: {} {}", title, dense.dtype(), dense.shape()));
  if (dense.numel() > 1 && !is_complex(dense.dtype())) print_line(text("  {}", statistics(dense)));
  print_line(text("  {}", first_values(dense)));
}

}  // namespace taper::cli

#include "core/status.h"

#include "core/fail.h"

namespace taper {

void require_ok(const Status& status) {
  if (status.ok()) return;
  // A model's own message may have braces.
  if (status.count == 0) fail("{}", status.message);
  const auto [first, second, third] = status.numbers;
  if (status.is_real) fail(status.message, std::bit_cast<double>(first));
  fail(status.message, first, second, third);
}

}  // namespace taper

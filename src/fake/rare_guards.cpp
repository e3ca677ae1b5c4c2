// Guards that call math.log2, round(x, digits) and the like. Each fixes the argument, so that its plan serves
// only the calls where that is the same. No model without them links this.
#include <array>
#include <charconv>
#include <cmath>

#include "core/fail.h"
#include "fake/fake_pass.h"
#include "formats/strings.h"
#include "graph/define.h"

namespace taper {
namespace {

// As Python's round(), it goes by the exact decimal value of `x`.
double round_to_digits(double x, int64_t digits) {
  constexpr int64_t kMostDigits = 323;
  if (!std::isfinite(x) || digits > kMostDigits) return x;
  if (digits < -308) return 0;
  if (digits < 0) return x - std::remainder(x, std::pow(10, -digits));
  std::array<char, 2 * kMostDigits> decimal{};
  const char* const end = std::to_chars(decimal.data(), decimal.data() + decimal.size(), x,
                                        std::chars_format::fixed, static_cast<int>(digits))
                              .ptr;
  parse_real({decimal.data(), end}, x);
  return x;
}

Scalar rare_function(std::string_view name, Scalar first, Scalar second) {
  if (equals(name, "cast_symbool_to_symint_guardless")) return first.as_int();
  const double x = calculate(ScalarOp::kFloat, first).real();
  if (equals(name, "round")) return round_to_digits(x, second.as_int().fixed());
  // In the order of their names below.
  constexpr std::array<double (*)(double), 13> kFunctions = {
      std::cos, std::cosh, std::acos, std::sin, std::sinh, std::asin, std::asinh,
      std::tan, std::tanh, std::atan, std::exp, std::log,  std::log2};
  strip_prefix(name, "OpaqueUnaryFn_");
  const int found = find_word("cos cosh acos sin sinh asin asinh tan tanh atan exp log log2 ", name);
  if (found < 0) fail("a guard calls {}, which taper lacks", name);
  return kFunctions[found](x);
}

void require_guard(std::string_view guard) {
  // It asks how the example lay in memory.
  if (contains(guard, "IsNonOverlappingAndDenseIndicator(")) return;
  require(FakePass::current().bindings().parse(guard, rare_function).as_bool(),
          "the model was exported under the condition {}, which these inputs break", guard);
}

}  // namespace

// The fake pass looks this up by name.
extern constexpr Operator kRareGuard = def<"taper::rare_guard(str guard) -> ()", require_guard>();

}  // namespace taper

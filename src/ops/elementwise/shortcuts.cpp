#include "ops/elementwise/shortcuts.h"

#include "graph/rules.h"
#include "ops/elementwise/float_parts.h"
#include "ops/ops.h"

namespace taper {
namespace {

Value trunc_parts(Value x) { return where(x < 0, ceil(x), floor(x)); }
Value sign_parts(Value x) { return cast(x > 0, x.dtype()) - cast(x < 0, x.dtype()); }
Value exp2_parts(Value x) { return pow(2, x); }

Value copysign_parts(Value magnitude, Value sign) {
  binary_type(magnitude, sign);
  return where(signbit(sign), -abs(magnitude), abs(magnitude));
}

// Working from the nearer end makes both ends exact.
Value lerp_parts(Value start, Value end, Value weight) {
  for (const Value other : {end, weight}) binary_type(start, other);
  return where(abs(weight) < 0.5, start + weight * (end - start), end - (end - start) * (1 - weight));
}

// A sum counts the bits that both have twice.
template <int kTimes>
Value bits_parts(Value a, Value b) {
  binary_type(a, b);
  return a - (a & b) * kTimes + b;
}

}  // namespace

extern constexpr Operator kTrunc =
    jumping(def<"taper::trunc(Tensor x) -> Tensor", trunc_parts>(Role::kPointwise));
extern constexpr Operator kSign =
    jumping(def<"taper::sign(Tensor x) -> Tensor", sign_parts>(Role::kPointwise));
extern constexpr Operator kCopySign = jumping(
    def<"taper::copysign(Tensor magnitude, Tensor sign) -> Tensor", copysign_parts>(Role::kPointwise));
extern constexpr Operator kLerp =
    def<"taper::lerp(Tensor start, Tensor end, Tensor weight) -> Tensor", lerp_parts>(Role::kPointwise);
extern constexpr Operator kExp2 = def<"taper::exp2(Tensor x) -> Tensor", exp2_parts>(Role::kPointwise);
extern constexpr Operator kBitOr =
    def<"taper::bit_or(Tensor a, Tensor b) -> Tensor", bits_parts<1>>(Role::kPointwise);
extern constexpr Operator kBitXor =
    def<"taper::bit_xor(Tensor a, Tensor b) -> Tensor", bits_parts<2>>(Role::kPointwise);

}  // namespace taper

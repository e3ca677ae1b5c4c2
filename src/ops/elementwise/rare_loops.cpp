// The loops of the less common elementwise primitives.
#include "graph/implement.h"
#include "kernels/elementwise/rare_elements.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/elementary.h"
#include "ops/elementwise/float_parts.h"
#include "ops/elementwise/logic.h"

namespace taper {

namespace element = kernels::element;

extern constexpr Loop kAtan2Float32 = loop<element::atan2<float>>(kAtan2);
extern constexpr Loop kAtan2Float64 = loop<element::atan2<double>>(kAtan2);
extern constexpr Loop kHypotFloat32 = loop<element::hypot<float>>(kHypot);
extern constexpr Loop kHypotFloat64 = loop<element::hypot<double>>(kHypot);
extern constexpr Loop kLog2Float32 = loop<element::log2<float>>(kLog2);
extern constexpr Loop kLog2Float64 = loop<element::log2<double>>(kLog2);
extern constexpr Loop kLog10Float32 = loop<element::log10<float>>(kLog10);
extern constexpr Loop kLog10Float64 = loop<element::log10<double>>(kLog10);
extern constexpr Loop kErfcFloat32 = loop<element::erfc<float>>(kErfc);
extern constexpr Loop kErfcFloat64 = loop<element::erfc<double>>(kErfc);
extern constexpr Loop kErfinvFloat32 = loop<element::erfinv<float>>(kErfinv);
extern constexpr Loop kErfinvFloat64 = loop<element::erfinv<double>>(kErfinv);
extern constexpr Loop kSignBitFloat32 = loop<element::sign_bit<float>>(kSignBit);
extern constexpr Loop kSignBitFloat64 = loop<element::sign_bit<double>>(kSignBit);
extern constexpr Loop kExponentFloat32 = loop<element::exponent<float>>(kExponent);
extern constexpr Loop kExponentFloat64 = loop<element::exponent<double>>(kExponent);
extern constexpr Loop kGcdInt64 = loop<element::gcd>(kGcd);
extern constexpr Loop kShiftLeftInt64 = loop<element::shift_left>(kShiftLeft);
extern constexpr Loop kShiftRightInt64 = loop<element::shift_right>(kShiftRight);

}  // namespace taper

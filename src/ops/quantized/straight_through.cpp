#include "ops/quantized/straight_through.h"

#include "graph/define.h"

namespace taper {
namespace {

Value only_content(Value content, Value /*surrogate*/) { return content; }

}  // namespace

extern constexpr Operator kStraightThrough =
    def<"taper::straight_through(Tensor content, Tensor surrogate) -> Tensor", only_content>();

Value straight_through(Value content, Value surrogate) {
  return call(kStraightThrough, {content, surrogate});
}

}  // namespace taper

#include "ops/products/epilogue.h"

#include "ops/elementwise/activations.h"
#include "ops/ops.h"

namespace taper {

Value apply_epilogue(Value y, Maybe<Value> bias, Maybe<Value> residual, double min, double max,
                     bool then_hardswish) {
  if (bias) {
    require_same_dtype(y, *bias);
    require_same_shape({y.size(-1)}, bias->shape());
    y = y + *bias;
  }
  if (residual) y = y + *residual;
  if (min != -INFINITY) y = maximum(y, min);
  if (max != INFINITY) y = minimum(y, max);
  return then_hardswish ? hardswish(y) : y;
}

}  // namespace taper

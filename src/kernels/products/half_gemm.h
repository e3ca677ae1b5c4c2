// Weights in bfloat16 whose layer may round its activations to bfloat16 too. Where the CPU has a matrix unit
// or dot products for that, they are packed and multiplied as pairs. Elsewhere these are kHalfMatrix and
// kHalfFilters.
#pragma once

#include "kernels/products/weight_format.h"

namespace taper::kernels {

// As for those two, what `pack` writes is then rounded to bfloat16.
extern const WeightFormat kBFloat16Matrix;
extern const WeightFormat kBFloat16Filters;

// Winograd's method in float32 beats all but a matrix unit. What these pack stays as it is, and they need
// Layer::plain where there is no unit.
extern const WeightFormat kBFloat16OrLargeWinograd;
extern const WeightFormat kBFloat16OrSmallWinograd;

// For a recurrent layer: pairs where the CPU multiplies those, and otherwise floats. Its weights stay in the
// cache, where widening them would only add work.
extern const WeightFormat kBFloat16OrFloatSteps;

// Rounds a product's first operand to pairs in `rounded`, and sets the product to multiply those.
void pair_operand(Context& context, Product& product, float* rounded);

}  // namespace taper::kernels

// Packs a layer's weights as the integers that they are, or for --int8 makes integers of them.
#pragma once

#include <optional>

#include "kernels/quantized/formats.h"
#include "lower/quantized/affine.h"

namespace taper {

// `codes` is [matrices, columns, depth]: see kernels::CodedWeights.
Value pack_codes(Value codes, const kernels::IntegerCoding& coding, int64_t least = 0, Value scales = {},
                 Value zeros = {}, Value minima = {});

struct IntegerWeights {
  // Nothing unless `matrices` is a constant that is dequantised in a way that the kernels know.
  static std::optional<IntegerWeights> of(Value matrices, const Node& layer);

  // For float32 activations.
  const kernels::WeightFormat& format(bool is_matrix = true) const;

  // Makes it one group of 8 bits, if its scales allow that.
  bool make_whole();

  Value packed() const;

  Affine parts;
  kernels::IntegerCoding coding;
  int64_t run;  // of the depth, in which the scale, the zero and the minimum stay the same
};

}  // namespace taper

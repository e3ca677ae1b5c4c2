// What a product or a convolution does to its sums before it stores them. It keeps the order and the
// rounding of the operators that it stands for.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "kernels/elementwise/loop.h"

namespace taper::kernels {

// An operand that is added to the sums, or that multiplies them. A row is a pixel in an image.
struct Term {
  const float* data;
  int64_t stride;  // between rows: 0 for one number in each column, which a factor always is
  bool multiplies;
};

// Enough for a bias, batch norm and a residual.
inline constexpr size_t kMaxTerms = 4;

// The terms in turn, then a clamp that keeps a NaN, then the activation.
struct Epilogue {
  std::span<const Term> terms{};
  float min = -INFINITY;
  float max = INFINITY;
  LoopFunction* activation = nullptr;  // one that can work in place

  // For the part of the result that starts there. `moved` receives its terms.
  Epilogue from(int64_t row, int64_t column, Term* moved) const;

  // The activation follows the tiles while their results are in cache, and spares each of them its code.
  void activate(float* data, int64_t stride, int64_t rows, int64_t columns) const;
};

}  // namespace taper::kernels

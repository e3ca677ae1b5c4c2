// The SIMD part of int8 products. Both operands lie in [-127, 127], so two products fit 16 bits, and no
// instruction saturates. The sums are exact, and so the same at every level.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/memory.h"
#include "kernels/products/product.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

inline constexpr int64_t kInt8BlockColumns = 16;

// Packed weights are a run of blocks. After this header, a block has its columns' weights for each four steps
// of depth: [depth / 4][kInt8BlockColumns][4].
struct Int8BlockHeader {
  float scales[kInt8BlockColumns];
  int32_t offsets[kInt8BlockColumns];  // -128 times a column's sum, which undoes unsigned activations
};

constexpr int64_t int8_block_bytes(int64_t depth) {
  return static_cast<int64_t>(sizeof(Int8BlockHeader)) + kInt8BlockColumns * round_up(depth, 4);
}

// What one integer step is worth in a row or a column whose largest magnitude is `largest`.
struct Int8Scale {
  float step;
  float inverse;
};

inline Int8Scale int8_scale(float largest) {
  // Below this, the inverse would overflow.
  constexpr float kSmallest = 1e-36F;
  if (!std::isfinite(largest)) return {NAN, 0};
  return largest < kSmallest ? Int8Scale{0, 0} : Int8Scale{largest / 127, 127 / largest};
}

// A product's first operand, quantised: each row has its bytes, and then its scale in the last four.
struct Int8Rows {
  int8_t* data;
  int64_t stride;
  bool vnni;  // VNNI's multiplication takes them unsigned, raised by 128
};

constexpr int64_t int8_row_bytes(int64_t depth) { return round_up(depth, 16) + 4; }

// Fills these rows of `to` from Product::a.
using QuantizeRowsFunction = void(const Product& product, int64_t first_row, int64_t rows,
                                  const Int8Rows& to);
TAPER_SIMD_ROUTINE(QuantizeRowsFunction, quantize_rows);

using Int8BlockFunction = void(const Product& product, const Int8Rows& a, const ProductBlock& block);
TAPER_SIMD_ROUTINE(Int8BlockFunction, multiply_int8_block);

}  // namespace taper::kernels

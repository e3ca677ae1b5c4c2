// Products with a matrix that is used where it lies, with a row for each column of the result. A few rows of
// `a` take dot products with it, and many share a panel that is made in L1.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/products/weight_format.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

// The depth of floats is a multiple of the first. Codes have a bfloat16 scale for each of the second.
inline constexpr int64_t kStoredStep = 16;
inline constexpr int64_t kStoredGroup = 32;

struct StoredRows {
  StoredRows from(int64_t row) const {
    return {data + row * stride, stride, scales != nullptr ? scales + row * scale_stride : nullptr,
            scale_stride};
  }

  // A prefetch of a page that is not mapped yet does nothing.
  void map_pages(int64_t rows) const;

  const std::byte* data;
  int64_t stride;  // in bytes
  const uint16_t* scales = nullptr;
  int64_t scale_stride = 0;
};

// Of a layer whose Layer::packed is the rows, and whose Layer::plain is their scales.
StoredRows stored_rows(const Layer& layer);

// One way to store the elements.
struct RowRoutines {
  int64_t few_rows;  // the most that dot products are faster for

  // The product's sums, without its epilogue.
  void (*dots)(const Cpu& cpu, const Product& product, const StoredRows& b);

  // Writes `depth` rows of a panel, from the depth `first` on. It repeats the last column up to whole
  // vectors.
  void (*widen)(const StoredRows& b, int64_t columns, int64_t first, int64_t depth, float* panel);
};
TAPER_SIMD_ROUTINE(const RowRoutines, float32_rows);
TAPER_SIMD_ROUTINE(const RowRoutines, float16_rows);
TAPER_SIMD_ROUTINE(const RowRoutines, bfloat16_rows);
TAPER_SIMD_ROUTINE(const RowRoutines, int8_rows);

// A group is 16 bytes, with its first 16 codes + 8 in the low nibbles and the rest in the high. It has only
// dot products, with rows that arrange_for_int4 has written.
TAPER_SIMD_ROUTINE(const RowRoutines, int4_rows);

// For float32, float16 or bfloat16.
const RowRoutines& rows_of_floats(const Cpu& cpu, DType dtype);

// How many floats Product::spare needs.
int64_t stored_panel_floats(const Cpu& cpu);

// On the calling thread. `b` takes the place of Product::b. With Product::tiles, the panel stays as it is
// stored, in words that the depth counts.
void multiply_stored(const Cpu& cpu, const RowRoutines& routines, const Product& product, const StoredRows& b,
                     const ProductBlock& block);

// On as many threads as it is worth, for a Layer. `spares` has a panel for each, or is null for few rows.
void multiply_stored(Context& context, const RowRoutines& routines, const Product& product,
                     const StoredRows& b, float* spares);

extern const WeightFormat kHalfRows;
extern const WeightFormat kBFloat16Rows;  // whose activations may be rounded to bfloat16
extern const WeightFormat kInt8Groups;
extern const WeightFormat kInt8GroupsInShorts;  // whose activations may be rounded to int16, row by row
extern const WeightFormat kInt4Groups;          // whose activations may be rounded to bytes, group by group

}  // namespace taper::kernels

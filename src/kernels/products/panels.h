// The packed form of a product's right operand: panels of a tile's width, each stored row after row.
#pragma once

#include <cstdint>

#include "kernels/simd_level.h"

namespace taper::kernels {

// Element (c, k) is at data[c * column_stride + k * depth_stride].
struct StridedMatrix {
  const float* data;
  int64_t columns;
  int64_t depth;
  int64_t column_stride;
  int64_t depth_stride;
};

// Writes `depth` rows of `width` floats, a whole number of vectors, with zeros after the columns.
void pack_panel(const Cpu& cpu, const StridedMatrix& from, int64_t width, float* to);

// Writes the rows from `first_row` on, in panels of `panel_rows` rows. The last panel is only as wide as the
// vectors that it needs.
void pack_panels(const Cpu& cpu, const StridedMatrix& from, int64_t first_row, int64_t panel_rows,
                 float* packed);

}  // namespace taper::kernels

#include "kernels/products/panels.h"

#include <algorithm>
#include <cstring>

#include "core/memory.h"
#include "kernels/products/tiles.h"
#include "kernels/tasks.h"

namespace taper::kernels {

void pack_panel(const Cpu& cpu, const StridedMatrix& from, int64_t width, float* to) {
  if (from.columns == 0) return;
  if (from.column_stride == 1)
    return pad_rows[cpu](from.data, from.depth_stride, from.depth, from.columns, width, to);
  if (from.columns < width) std::memset(to, 0, from.depth * width * sizeof(float));
  const int64_t vector_columns = from.depth_stride == 1 ? from.columns & -tile_set[cpu].lanes : 0;
  const int64_t vector_depth = from.depth & -4;
  transpose_panel[cpu](from.data, from.column_stride, vector_columns, vector_depth, to, width);
  for (int64_t k = vector_columns == from.columns ? vector_depth : 0; k < from.depth; ++k) {
    for (int64_t c = k < vector_depth ? vector_columns : 0; c < from.columns; ++c) {
      to[k * width + c] = from.data[c * from.column_stride + k * from.depth_stride];
    }
  }
}

void pack_panels(const Cpu& cpu, const StridedMatrix& from, int64_t first_row, int64_t panel_rows,
                 float* packed) {
  if (from.depth == 0) return;
  const TileSet& tiles = tile_set[cpu];
  // Rows that lie along the columns are read a few at a time, so that memory is read in order.
  const int64_t step = from.column_stride == 1 ? kLineFloats : from.depth;
  StridedMatrix panel = from;
  for (int64_t k = 0; k < from.depth; k += step) {
    panel.depth = std::min(step, from.depth - k);
    for (int64_t c = 0; c < from.columns; c += tiles.panel_width) {
      panel.data = from.data + c * from.column_stride + k * from.depth_stride;
      panel.columns = std::min(tiles.panel_width, from.columns - c);
      const int64_t width = round_up(panel.columns, tiles.lanes);
      pack_panel(cpu, panel, width, packed + c * panel_rows + (first_row + k) * width);
    }
  }
}

}  // namespace taper::kernels

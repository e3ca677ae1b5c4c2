#include "kernels/layout/copy.h"

#include <utility>

#include "kernels/layout/move.h"
#include "kernels/loop_nest.h"
#include "kernels/ranges.h"

namespace taper::kernels {

void copy(Context& context, const View& from, const View& to) {
  // A tile of floats and its copy fit in L1 together.
  constexpr int64_t kTileElements = 4096;
  // A transposing tile reads this many rows side by side. More would evict each other at some strides.
  constexpr int64_t kTransposeWidth = 32;

  LoopNest nest(to, {&from, 1});
  const ptrdiff_t element = nest.element_bytes[0];
  Axis& inner = nest.axes[0];
  Axis& outer = nest.axes[1];
  int64_t width = kTileElements;
  if (inner.steps[1] != element && inner.steps[1] != 0) {
    for (ptrdiff_t axis = 1; axis < nest.rank && width == kTileElements; ++axis) {
      if (nest.axes[axis].steps[1] != element) continue;
      std::swap(outer, nest.axes[axis]);
      width = std::max(kTransposeWidth, kTileElements / std::max<int64_t>(outer.size, 1));
    }
  }
  nest.tile_two_axes(width, kTileElements);

  for_ranges(context, nest.tile_count(), 2 * nest.numel, [&](int64_t first, int64_t last, int) {
    for (Cursor at(nest, first); first < last; ++first, at.advance()) {
      move_tile(context.cpu, at.data(0), at.data(1), element, {at.extent(0), inner.steps[0], inner.steps[1]},
                {at.extent(1), outer.steps[0], outer.steps[1]});
    }
  });
}

}  // namespace taper::kernels

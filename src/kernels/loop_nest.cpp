#include "kernels/loop_nest.h"

#include <cstdlib>

#include "core/memory.h"

namespace taper::kernels {
namespace {

// A broadcast dimension goes outermost. Of two with one stride, as in overlapping windows, the longer is
// inner.
bool is_inside(const View& view, ptrdiff_t dim, ptrdiff_t other) {
  const auto distance = static_cast<uint64_t>(std::abs(view.strides[dim]) - 1);
  const auto other_distance = static_cast<uint64_t>(std::abs(view.strides[other]) - 1);
  return distance == other_distance ? view.shape[dim] > view.shape[other] : distance < other_distance;
}

}  // namespace

LoopNest::LoopNest(const View& leader, std::span<const View> others) : operands(std::ssize(others) + 1) {
  std::array<int32_t, kMaxRank> order;
  ptrdiff_t ordered = 0;
  for (int32_t dim = leader.rank - 1; dim >= 0; --dim) {
    if (leader.shape[dim] == 1) continue;
    ptrdiff_t at = ordered++;
    order[at] = dim;
    for (; at > 0 && is_inside(leader, dim, order[at - 1]); --at) std::swap(order[at], order[at - 1]);
  }

  std::array<const int64_t*, kMaxNestOperands> strides;
  for (ptrdiff_t i = 0; i < operands; ++i) {
    const View& view = i == 0 ? leader : others[i - 1];
    data[i] = view.data;
    strides[i] = view.strides;
    element_bytes[i] = view.dtype == DType::kFloat32 ? 4 : static_cast<int64_t>(element_size(view.dtype));
    axes[0].steps[i] = axes[1].steps[i] = 0;
  }
  axes[0].size = axes[0].tile = axes[1].size = axes[1].tile = 1;

  for (ptrdiff_t at = 0; at < ordered; ++at) {
    const ptrdiff_t dim = order[at];
    const int64_t size = leader.shape[dim];
    numel *= size;
    bool merges = at > 0;
    for (ptrdiff_t i = 0; merges && i < operands; ++i) {
      merges = strides[i][dim] == strides[i][order[at - 1]] * leader.shape[order[at - 1]];
    }
    if (merges) {
      axes[rank - 1].size *= size;
      continue;
    }
    Axis& axis = axes[rank++];
    axis.size = size;
    axis.tile = 1;
    for (ptrdiff_t i = 0; i < operands; ++i) axis.steps[i] = strides[i][dim] * element_bytes[i];
  }
  rank = std::max<ptrdiff_t>(rank, 2);
}

int64_t LoopNest::tile_count() const {
  if (numel == 0) return 0;
  int64_t count = 1;
  for (const Axis& axis : std::span(axes.data(), rank)) {
    if (axis.size > axis.tile) count *= ceil_div(axis.size, axis.tile);
  }
  return count;
}

void LoopNest::tile_two_axes(int64_t width, int64_t elements) {
  axes[0].tile = std::clamp<int64_t>(axes[0].size, 1, width);
  axes[1].tile = numel <= elements ? elements : elements / axes[0].tile;
}

Cursor::Cursor(const LoopNest& nest, int64_t tile) : nest_(nest), data_(nest.data) {
  for (ptrdiff_t axis = 0; axis < nest.rank; ++axis) {
    position_[axis] = 0;
    if (tile == 0) continue;
    const int64_t tiles = ceil_div(nest.axes[axis].size, nest.axes[axis].tile);
    move(axis, tile % tiles * nest.axes[axis].tile);
    tile /= tiles;
  }
}

void Cursor::advance() {
  for (ptrdiff_t axis = 0; axis < nest_.rank; ++axis) {
    const int64_t tile = nest_.axes[axis].tile;
    if (position_[axis] + tile < nest_.axes[axis].size) return move(axis, tile);
    if (position_[axis] != 0) move(axis, -position_[axis]);
  }
}

void Cursor::move(ptrdiff_t axis, int64_t distance) {
  position_[axis] += distance;
  for (ptrdiff_t i = 0; i < nest_.operands; ++i) data_[i] += distance * nest_.axes[axis].steps[i];
}

}  // namespace taper::kernels

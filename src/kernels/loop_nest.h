// Walks several strided tensors together, tile by tile, in as few loops as their layouts allow.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/sizes/dims.h"
#include "core/view.h"

namespace taper::kernels {

inline constexpr int64_t kMaxNestOperands = 17;

// Arrays here are left uninitialised, because clearing them would cost more than a small kernel's work.
struct Axis {
  int64_t size;
  int64_t tile;  // how many positions one tile covers: 1 until a kernel sets it
  std::array<ptrdiff_t, kMaxNestOperands> steps;  // in bytes, for each operand
};

struct LoopNest {
  // Operand 0 is `leader`, which gives the sizes and the order: its smallest stride comes first. Dimensions
  // of size 1 are dropped, and neighbours merge where every operand allows. No dimension is reversed.
  LoopNest(const View& leader, std::span<const View> others);

  int64_t tile_count() const;

  // Makes a tile of about `elements` from the first two axes, with at most `width` along the first.
  void tile_two_axes(int64_t width, int64_t elements);

  ptrdiff_t operands;
  ptrdiff_t rank = 0;  // at least 2: axes of size 1 make up the number
  int64_t numel = 1;
  std::array<std::byte*, kMaxNestOperands> data;
  std::array<ptrdiff_t, kMaxNestOperands> element_bytes;
  std::array<Axis, kMaxRank> axes;
};

// A copy of a view's sizes or strides, with one changed.
inline std::array<int64_t, kMaxRank> changed_at(const int64_t* items, int64_t rank, int64_t dim,
                                                int64_t item) {
  std::array<int64_t, kMaxRank> copy;
  std::copy_n(items, rank, copy.begin());
  copy[dim] = item;
  return copy;
}

// A place among the tiles of a nest.
class Cursor {
 public:
  Cursor(const LoopNest& nest, int64_t tile);

  // After the last tile comes the first.
  void advance();

  std::byte* data(ptrdiff_t operand) const { return data_[operand]; }
  int64_t position(ptrdiff_t axis) const { return position_[axis]; }

  // The size of this tile along an axis.
  int64_t extent(ptrdiff_t axis) const {
    return std::min(nest_.axes[axis].tile, nest_.axes[axis].size - position_[axis]);
  }

 private:
  void move(ptrdiff_t axis, int64_t distance);

  const LoopNest& nest_;
  std::array<int64_t, kMaxRank> position_;
  std::array<std::byte*, kMaxNestOperands> data_;
};

}  // namespace taper::kernels

// Moves a two-dimensional tile of elements between layouts: the inner step of every kernel that copies.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/simd_level.h"

namespace taper::kernels {

// One dimension of a move. Steps count bytes.
struct Sweep {
  int64_t size = 1;
  int64_t to_step = 0;
  int64_t from_step = 0;
};

// `element` is 1, 2, 4 or 8 bytes. The two tiles do not overlap.
void move_tile(const Cpu& cpu, std::byte* to, const std::byte* from, int64_t element, const Sweep& inner,
               const Sweep& outer);

// Sets `count` contiguous elements to the one at `from`.
inline void fill_elements(const Cpu& cpu, std::byte* to, const std::byte* from, int64_t element,
                          int64_t count) {
  move_tile(cpu, to, from, element, {count, element, 0}, {});
}

// move_tile's fast cases.
using MoveFunction = void(std::byte* to, const std::byte* from, int64_t element, const Sweep& inner,
                          const Sweep& outer);
inline constexpr int64_t kMinRowBytes = 16;

// `inner` covers kMinRowBytes or more. It is contiguous in `to`, and contiguous or broadcast in `from`.
TAPER_SIMD_ROUTINE(MoveFunction, move_rows);

// The same where `inner` runs backwards through `from`.
TAPER_SIMD_ROUTINE(MoveFunction, move_reversed);

// Elements have 4 bytes, `inner` is contiguous in `to`, and `outer` in `from`. Both sizes are at least 4.
TAPER_SIMD_ROUTINE(MoveFunction, move_transposed);

// The same for the three planes of an image: `inner` has size 3, and `to` is contiguous throughout.
TAPER_SIMD_ROUTINE(MoveFunction, move_three_planes);

}  // namespace taper::kernels

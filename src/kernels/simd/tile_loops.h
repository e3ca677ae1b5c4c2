// Register tiles for any form of weights. `Weights` says how a vector of them is read, and how its products
// are added to the sums.
#pragma once

#include "kernels/products/tiles.h"
#include "kernels/simd/channels.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

// A tall tile's sums, one row of the panel and one element of a fill the 32 or 16 registers.
inline constexpr int kPanelVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

template <class Weights, int kRows, int kVectors>
HWY_INLINE void accumulate_tile(TileOperands& tile, int64_t first, Floats (&sums)[kRows][kVectors]) {
  const WholeTag d;
  const float* rows[kRows];
  if (tile.row_offsets != nullptr) {
    TAPER_UNROLL for (int r = 0; r < kRows; ++r) rows[r] = tile.a + tile.row_offsets[first + r];
  } else {
    rows[0] = tile.a + first * tile.a_stride;
    TAPER_UNROLL for (int r = 1; r < kRows; ++r) rows[r] = rows[r - 1] + tile.a_stride;
  }
  const float* b = tile.b;
  uintptr_t prefetch = tile.prefetch;
  int64_t segment = 0;
  do {
    int64_t k = tile.segment_offsets[segment];
    const int64_t end = k + tile.depth;
    do {
      const auto read = [&](int v) HWY_ATTR {
        return Weights::read(b + v / kPanelVectors * tile.panel_stride +
                             v % kPanelVectors * (kLanes >> Weights::kShift));
      };
      if constexpr (kRows == 1 && Weights::kShift != 0) {
        // Widened all at once, a wide tile's weights would push a sum out of the registers.
        const Floats x = hn::Set(d, rows[0][k]);
        TAPER_UNROLL for (int v = 0; v < kVectors; ++v) sums[0][v] = Weights::add(x, read(v), sums[0][v]);
        b += tile.b_stride;
        continue;
      }
      Floats weights[kVectors];
      TAPER_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = read(v);
      b += tile.b_stride;
      if constexpr (kRows > 1) {
        prefetch_to_l2(prefetch);
        if constexpr (kVectors * kLanes > 32) prefetch_to_l2(prefetch + 64);
        prefetch += tile.prefetch_step;
      }
      TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
        const Floats x = hn::Set(d, rows[r][k]);
        TAPER_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = Weights::add(x, weights[v], sums[r][v]);
      }
    } while (++k != end);
  } while (++segment != tile.segments);
  tile.prefetch = prefetch;
}

// A store that misses the cache holds up the tiles after it.
HWY_INLINE void prefetch_results(const TileOperands& tile, int64_t first, int vectors) {
  for (const Term& term : tile.missed) {
    const int64_t stride = term.stride * int64_t{sizeof(float)};
    if (stride == 0) continue;
    uintptr_t row = reinterpret_cast<uintptr_t>(term.data) + first * stride;
    for (int r = 0; r < kTallTile; ++r, row += stride) {
      TAPER_UNROLL for (int at = 0; at < vectors * kLanes; at += 16) prefetch_to_l2(row + at * sizeof(float));
    }
  }
}

template <class Weights, int kRows, int kVectors>
void multiply_tiles(TileOperands& tile, int64_t first, int64_t last) {
  const WholeTag d;
  constexpr int kLast = kVectors - 1;
  const LiveLanes<WholeTag> tail(tile.columns - kLast * kLanes);
  do {
    Floats sums[kRows][kVectors];
    TAPER_UNROLL for (int r = 0; r < kRows; ++r) {
      TAPER_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(d);
    }
    // A deep tile takes long enough for its own rows to arrive.
    if constexpr (kRows == kTallTile)
      prefetch_results(tile, tile.depth < 128 ? first + kRows : first, kVectors);
    accumulate_tile<Weights>(tile, first, sums);

    for (const Term& term : tile.epilogue.terms) {
      const float* row = term.data + first * term.stride;
      const auto vector = [&](int v) HWY_ATTR {
        return v == kLast ? tail.load(row + v * kLanes) : hn::LoadU(d, row + v * kLanes);
      };
      if (term.multiplies) {
        TAPER_UNROLL for (int v = 0; v < kVectors; ++v) {
          const Floats factor = vector(v);
          TAPER_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = hn::Mul(sums[r][v], factor);
        }
      } else {
        TAPER_UNROLL for (int r = 0; r < kRows; ++r, row += term.stride) {
          TAPER_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Add(sums[r][v], vector(v));
        }
      }
    }
    const Floats min = hn::Set(d, tile.epilogue.min);
    const Floats max = hn::Set(d, tile.epilogue.max);
    const int64_t out_stride = tile.out_stride;
    float* out = tile.out + first * out_stride;
    TAPER_UNROLL for (int r = 0; r < kRows; ++r, out += out_stride) {
      TAPER_UNROLL for (int v = 0; v < kLast; ++v) {
        hn::StoreU(clamp_keeping_nan(sums[r][v], min, max), d, out + v * kLanes);
      }
      tail.store(clamp_keeping_nan(sums[r][kLast], min, max), out + kLast * kLanes);
    }
    first += kRows;
  } while (first != last);
}

template <class Weights>
void multiply_narrow(TileOperands& tile, int64_t /*first*/, int64_t /*last*/) {
  constexpr int kTurns = 4;
  const float* b = tile.b;
  Floats sums[kTurns];
  TAPER_UNROLL for (Floats& sum : sums) sum = splat(0);
  int64_t k = 0;
  for (; k + kTurns <= tile.depth; k += kTurns) {
    TAPER_UNROLL for (int turn = 0; turn < kTurns; ++turn, b += tile.b_stride) {
      sums[turn] = Weights::add(splat(tile.a[k + turn]), Weights::read(b), sums[turn]);
    }
  }
  for (; k < tile.depth; ++k, b += tile.b_stride)
    sums[0] = Weights::add(splat(tile.a[k]), Weights::read(b), sums[0]);
  store(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])), tile.out);
}

template <class Weights, int kRows>
constexpr std::array<TileFunction*, 4> tiles_of_height() {
  if constexpr (kRows == kTallTile && kIsPlainest) {
    return {};  // without a fused multiply-add, products need registers too
  } else if constexpr (kPanelVectors == 2) {
    return {multiply_tiles<Weights, kRows, 1>, multiply_tiles<Weights, kRows, 2>};
  } else {
    return {multiply_tiles<Weights, kRows, 1>, multiply_tiles<Weights, kRows, 2>,
            multiply_tiles<Weights, kRows, 3>, multiply_tiles<Weights, kRows, 4>};
  }
}

template <class Weights>
constexpr TileSet tiles_for() {
  return {.lanes = kLanes,
          .panel_width = kPanelVectors * kLanes,
          .masks = kFreeMasks,
          .shift = Weights::kShift,
          .tall = tiles_of_height<Weights, kTallTile>(),
          .medium = tiles_of_height<Weights, kMediumTile>(),
          .single = tiles_of_height<Weights, 1>(),
          .wide = multiply_tiles<Weights, 1, kWideTileVectors>,
          .narrow = multiply_narrow<Weights>};
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

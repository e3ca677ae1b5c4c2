// Reads a stored matrix with a row in each lane.
#pragma once

#include "kernels/products/stored_rows.h"
#include "kernels/simd/bytes.h"
#include "kernels/simd/halves.h"
#include "kernels/simd/transposed.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

// A vector's worth of rows from `first` on, of which those past `count` repeat the last.
struct LaneRows {
  HWY_INLINE LaneRows(const StoredRows& b, int64_t first, int64_t count) : b(b) {
    TAPER_UNROLL for (int lane = 0; lane < kLanes; ++lane) rows[lane] = HWY_MIN(first + lane, count - 1);
    TAPER_UNROLL for (int lane = 0; lane < kLanes; ++lane) starts[lane] = b.data + rows[lane] * b.stride;
  }

  // Four words of each, from this byte on.
  HWY_INLINE void read(int64_t offset, Ints (&words)[4]) const {
    Floats bits[4];
    load_transposed([&](int lane) { return reinterpret_cast<const float*>(starts[lane] + offset); }, bits);
    TAPER_UNROLL for (int at = 0; at < 4; ++at) words[at] = hn::BitCast(kInts, bits[at]);
  }

  HWY_INLINE void copy_scales(int64_t group, int16_t* to) const {
    TAPER_UNROLL for (int lane = 0; lane < kLanes; ++lane) to[lane] =
        static_cast<int16_t>(b.scales[rows[lane] * b.scale_stride + group]);
  }

  HWY_INLINE Floats scales(int64_t group) const {
    int16_t bits[kLanes];
    copy_scales(group, bits);
    return widen_bfloat16(hn::LoadU(kHalves, bits));
  }

  StoredRows b;
  int64_t rows[kLanes];
  const std::byte* starts[kLanes];
};

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();

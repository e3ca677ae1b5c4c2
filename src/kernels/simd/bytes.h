// A byte for each lane of a vector of floats.
#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/simd/channels.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

using Ints = hn::Vec<hn::ScalableTag<int32_t>>;
inline constexpr hn::Rebind<uint8_t, hn::ScalableTag<float>> kBytes;

HWY_INLINE Floats load_bytes(const uint8_t* from) {
  return hn::ConvertTo(kFloats, hn::PromoteTo(kInts, hn::LoadU(kBytes, from)));
}

// It saturates.
HWY_INLINE void store_bytes(Ints values, uint8_t* to) {
  hn::StoreU(hn::DemoteTo(kBytes, values), kBytes, to);
}

// These two touch only `count` bytes, up to kLanes.
HWY_INLINE Floats load_first_bytes(const uint8_t* from, int64_t count) {
#if HWY_TARGET == HWY_AVX3
  return hn::ConvertTo(kFloats,
                       hn::PromoteTo(kInts, hn::MaskedLoad(hn::FirstN(kBytes, count), kBytes, from)));
#else
  uint8_t lanes[kLanes] = {};
  std::memcpy(lanes, from, count);
  return load_bytes(lanes);
#endif
}

HWY_INLINE void store_first_bytes(Ints values, uint8_t* to, int64_t count) {
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(hn::DemoteTo(kBytes, values), hn::FirstN(kBytes, count), kBytes, to);
#else
  uint8_t lanes[kLanes];
  store_bytes(values, lanes);
  std::memcpy(to, lanes, count);
#endif
}

// Ties go to even. The magnitude must be below 2^22.
HWY_INLINE Ints nearest_small(Floats x) {
  const Floats shifter = splat(0x1.8p23F);
  return hn::Sub(hn::BitCast(kInts, hn::Add(x, shifter)), hn::BitCast(kInts, shifter));
}

// round(steps) + zero, or a number that saturates as that does. A NaN gives a negative one.
HWY_INLINE Ints byte_of(Floats steps, Ints zero) {
  constexpr float kFar = 0x1p21F;
  const Floats above = HWY_ARCH_X86 ? hn::Max(steps, splat(-kFar))
                                    : hn::IfThenElse(hn::Gt(steps, splat(-kFar)), steps, splat(-kFar));
  return hn::Add(nearest_small(hn::Min(above, splat(kFar))), zero);
}

// The end of a layer whose results are bytes, for values that are counted in steps from byte 0.
class ByteRange {
 public:
  HWY_INLINE ByteRange(const Epilogue& epilogue, float inverse, float zero)
      : low_(splat(HWY_MAX(0.0F, HWY_MIN(255.0F, epilogue.min * inverse + zero)))),
        high_(splat(HWY_MAX(0.0F, HWY_MIN(255.0F, epilogue.max * inverse + zero)))) {}

  HWY_INLINE void store(Floats steps, uint8_t* to, int64_t count) const {
    const Floats inside = hn::Min(
        HWY_ARCH_X86 ? hn::Max(steps, low_) : hn::IfThenElse(hn::Gt(steps, low_), steps, low_), high_);
    if (count != kLanes) return store_first_bytes(nearest_small(inside), to, count);
    const auto words = hn::BitCast(hn::ScalableTag<uint32_t>(), hn::Add(inside, splat(0x1p23F)));
    hn::StoreU(hn::TruncateTo(kBytes, words), kBytes, to);
  }

 private:
  Floats low_;
  Floats high_;
};

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
